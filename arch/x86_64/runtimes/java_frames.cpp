#include "runtimes/hotspot/java_frames.h"

#include <algorithm>

namespace phaseprof {
namespace {

bool has_code(const JvmCode::Place& place, int offset, std::initializer_list<uint8_t> bytes) {
  return std::equal(bytes.begin(), bytes.end(),
                    place.code.begin() + JvmCode::Place::kBytesBefore + offset);
}

}  // namespace

uint8_t java_return_register() {
  return 0;  // rax
}

std::span<const uint8_t> java_sender_registers() {
  static constexpr std::array<uint8_t, 1> kSenders = {13};
  return kSenders;
}

uint64_t java_frame_overlap() {
  return 0;
}

// HotSpot calls directly, or through a register.
bool follows_java_call(const JvmCode::Place& place) {
  const uint8_t last = place.code[JvmCode::Place::kBytesBefore - 1];
  return has_code(place, -5, {0xe8}) || (has_code(place, -2, {0xff}) && (last & 0xf8) == 0xd0);
}

// Compiled code begins with "push rbp; sub rsp" or with "sub rsp; mov [rsp + N], rbp".
FrameState read_prologue(const JvmCode::Place& place) {
  const auto subtracts = [&place](int at) {
    return has_code(place, at, {0x48, 0x83, 0xec}) || has_code(place, at, {0x48, 0x81, 0xec});
  };
  if (has_code(place, -1, {0x55})) {
    return FrameState::kOnlyRecord;
  }
  if (has_code(place, 0, {0x48, 0x89}) && (subtracts(-4) || subtracts(-7))) {
    return FrameState::kUnsavedRoom;
  }
  for (int at = -static_cast<int>(JvmCode::Place::kBytesBefore); at < 0; ++at) {
    if (subtracts(at)) {
      return FrameState::kWholeOrUnknown;
    }
  }
  return FrameState::kNone;
}

// It ends with "add rsp; pop rbp; cmp rsp, [r15 + N]; ja; ret".
FrameState read_epilogue(const JvmCode::Place& place) {
  if (has_code(place, 0, {0x5d})) {
    return FrameState::kOnlyRecord;
  }
  const bool has_popped = has_code(place, 0, {0xc3}) || has_code(place, 0, {0x49, 0x3b, 0xa7}) ||
                          has_code(place, -7, {0x49, 0x3b, 0xa7});
  return has_popped ? FrameState::kNone : FrameState::kWholeOrUnknown;
}

}  // namespace phaseprof
