#include "runtimes/hotspot/java_frames.h"

#include <algorithm>

#include "model/encoding.h"
#include "model/machine.h"

namespace phaseprof {
namespace {

// The index of the place's own instruction among those around it.
constexpr size_t kHere = JvmCode::Place::kBytesBefore / arm64::kInstructionBytes;

bool moves_stack_pointer(arm64::Word word) {
  return word.target() == kStackPointer &&
         (word.added_constant() || word.matches(0xbfe00000, 0x8b200000));
}

}  // namespace

uint8_t java_return_register() {
  return kLinkRegister;
}

std::span<const uint8_t> java_sender_registers() {
  static constexpr std::array<uint8_t, 2> kSenders = {13, 19};
  return kSenders;
}

uint64_t java_frame_overlap() {
  return 8192;
}

bool follows_java_call(const JvmCode::Place& place) {
  const arm64::Word last = arm64::words_of(place.code)[kHere - 1];
  return last.is_call() || last.is_indirect_call();
}

// Compiled code begins with "sub sp; stp x29, x30", or for a large frame with the reverse.
FrameState read_prologue(const JvmCode::Place& place) {
  constexpr uint32_t kPushesRecord = 0xa9bf7bfd;
  const std::vector<arm64::Word> words = arm64::words_of(place.code);
  if (words[kHere - 1].bits == kPushesRecord) {
    return FrameState::kOnlyRecord;
  }
  if (moves_stack_pointer(words[kHere - 1]) && words[kHere].moves_frame_record()) {
    return FrameState::kUnsavedRoom;
  }
  return std::ranges::any_of(std::span(words).first(kHere), moves_stack_pointer)
             ? FrameState::kWholeOrUnknown
             : FrameState::kNone;
}

// It ends with "ldp x29, x30; add sp", or the reverse, and then "ldr; cmp sp; b.hi; ret".
FrameState read_epilogue(const JvmCode::Place& place) {
  constexpr uint32_t kPopsRecord = 0xa8c17bfd;
  const std::vector<arm64::Word> words = arm64::words_of(place.code);
  if (words[kHere].bits == kPopsRecord) {
    return FrameState::kOnlyRecord;
  }
  const auto compares_stack_pointer = [](arm64::Word word) {
    return word.matches(0xffe003ff, 0xeb2003ff);
  };
  const bool has_popped =
      words[kHere].is_return() ||
      std::ranges::any_of(std::span(words).subspan(kHere - 1), compares_stack_pointer);
  return has_popped ? FrameState::kNone : FrameState::kWholeOrUnknown;
}

}  // namespace phaseprof
