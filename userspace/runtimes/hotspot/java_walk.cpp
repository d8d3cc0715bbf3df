#include "runtimes/hotspot/java_walk.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "runtimes/hotspot/java_frames.h"

namespace phaseprof {
namespace {

using Blob = JvmCode::Blob;

constexpr uint64_t kLargestEntryBytes = 4096;
constexpr uint64_t kLargestFrameBytes = 65536;
constexpr uint64_t kGuessedWords = 40;
constexpr size_t kMaxJavaSteps = 2 * Unwinder::kMaxFrames;

// A frame that has made a call.
struct JavaCaller {
  uint64_t pc = 0;
  uint64_t sp = 0;
  uint64_t fp = 0;
};

class JavaWalker {
 public:
  JavaWalker(JvmCode& code, JvmMemory& memory, const StackWindow& stack)
      : code_(code), memory_(memory), stack_(stack) {}

  std::optional<JavaWalk> run(const Cursor& cursor) {
    const JavaCaller first{cursor.pc(), cursor.sp(), cursor.registers[kFramePointer]};
    const Blob* found = code_.blob_at(memory_, first.pc);
    if (found == nullptr) {
      return std::nullopt;
    }
    const Blob blob = *found;
    if (!cursor.was_interrupted && follow(first)) {
      return finish(cursor);
    }
    in_register_ = without_signature(cursor.registers[java_return_register()]);
    std::vector<JavaCaller> guesses;
    for (const uint8_t each : java_sender_registers()) {
      const uint64_t sender = cursor.registers[each];
      if (cursor.was_interrupted && blob.kind != Blob::Kind::kCompiled &&
          sender - first.sp <= kLargestEntryBytes) {
        add_guesses_at_entry(first, sender, guesses);
      }
    }
    if (follow_any(blob, first, guesses) ||
        (blob.kind == Blob::Kind::kInterpreter && follow_interpreted(first))) {
      return finish(cursor);
    }
    guesses.clear();
    add_guesses(blob, first, guesses);
    return follow_any(blob, first, guesses) ? std::optional(finish(cursor)) : std::nullopt;
  }

 private:
  // A frame whose method is not known has the address 0, and may have a label.
  struct Found {
    uint64_t method = 0;
    uint64_t stack_pointer = 0;
    std::string label;
  };

  // 0 outside the copy.
  uint64_t word(uint64_t address) const {
    const uint64_t at = address - stack_.address;
    uint64_t value = 0;
    if (at < stack_.bytes.size() && stack_.bytes.size() - at >= kWordBytes) {
      std::memcpy(&value, &stack_.bytes[at], sizeof(value));
    }
    return value;
  }

  uint64_t code_address_at(uint64_t address) const { return without_signature(word(address)); }

  // The caller of a frame that ends just below `sp`, and has saved the frame pointer there.
  JavaCaller caller_below(uint64_t sp) const {
    return {code_address_at(sp - kWordBytes), sp, word(sp - 2 * kWordBytes)};
  }

  JavaCaller caller_of_interpreted(uint64_t fp) const {
    const JavaCaller above = caller_below(fp + 2 * kWordBytes);
    return {above.pc, std::max(above.sp, word(fp - kWordBytes)), above.fp};
  }

  // For the interpreter's entry to a method, and the adapters to and from it.
  void add_guesses_at_entry(const JavaCaller& leaf, uint64_t sender,
                            std::vector<JavaCaller>& guesses) const {
    if (leaf.fp >= leaf.sp && leaf.fp < sender) {
      guesses.push_back({code_address_at(leaf.fp + kWordBytes), sender, word(leaf.fp)});
    }
    for (const uint64_t pc : {in_register_, word(leaf.sp), word(leaf.sp + kWordBytes)}) {
      guesses.push_back({pc, sender, leaf.fp});
    }
  }

  // The caller of a leaf that has moved the stack pointer by so much, and has saved nothing.
  JavaCaller caller_of_unsaved(const JavaCaller& leaf, uint64_t bytes) const {
    const uint64_t sp = leaf.sp + bytes;
    return {kPushedByCall != 0 ? code_address_at(sp - kWordBytes) : in_register_, sp, leaf.fp};
  }

  std::optional<JavaCaller> read_edge_of_frame(const Blob& blob, const JavaCaller& leaf) {
    const JvmCode::Place* place = code_.place_at(memory_, blob, leaf.pc);
    if (place == nullptr) {
      return std::nullopt;
    }
    switch (leaf.pc < blob.frame_complete ? read_prologue(*place) : read_epilogue(*place)) {
      case FrameState::kNone:
        return caller_of_unsaved(leaf, kPushedByCall);
      case FrameState::kOnlyRecord:
        return caller_below(leaf.sp + 2 * kWordBytes);
      case FrameState::kUnsavedRoom:
        return caller_of_unsaved(leaf, blob.frame_bytes);
      default:
        return std::nullopt;
    }
  }

  void add_guesses(const Blob& blob, const JavaCaller& leaf, std::vector<JavaCaller>& guesses) {
    if (blob.frame_bytes != 0) {
      if (const std::optional<JavaCaller> caller = read_edge_of_frame(blob, leaf)) {
        guesses.push_back(*caller);
      }
      guesses.push_back(caller_below(leaf.sp + blob.frame_bytes));
    }
    guesses.push_back(caller_of_unsaved(leaf, kPushedByCall));
    // A stub that has a frame of its own has it close by. Any other frame pointer is a caller's.
    if (leaf.fp - leaf.sp <= kLargestEntryBytes && blob.kind == Blob::Kind::kStub &&
        !is_interpreted(leaf.fp)) {
      guesses.push_back(caller_below(leaf.fp + 2 * kWordBytes));
    }
    for (uint64_t words = 2; words < kGuessedWords; ++words) {
      const JavaCaller caller = caller_below(leaf.sp + words * kWordBytes);
      guesses.push_back({caller.pc, caller.sp, leaf.fp});
      guesses.push_back(caller);
    }
  }

  // Whether it looks like an interpreter's frame, which says where its caller's stack pointer was.
  bool is_interpreted(uint64_t fp) const {
    return word(fp - kWordBytes) + java_frame_overlap() - fp - 2 * kWordBytes <= kLargestFrameBytes;
  }

  void add_compiled(const Blob& blob, const JvmCode::Place* place, uint64_t sp) {
    for (const uint64_t method : place != nullptr ? place->methods : std::vector{blob.method}) {
      found_.push_back({method, sp, {}});
    }
  }

  void name_leaf(const Blob& blob, const JavaCaller& leaf) {
    found_.clear();
    if (blob.kind != Blob::Kind::kCompiled) {
      found_.push_back({0, leaf.sp, blob.name});
    } else if (const Blob* current = code_.blob_at(memory_, leaf.pc)) {
      const bool is_in_body = leaf.pc >= blob.frame_complete;
      // The instruction has yet to run, so a call that ends at this address is not where it is.
      add_compiled(blob, is_in_body ? code_.place_at(memory_, *current, leaf.pc + 1) : nullptr,
                   leaf.sp);
    }
  }

  bool follow_any(const Blob& blob, const JavaCaller& leaf, std::span<const JavaCaller> guesses) {
    return std::ranges::any_of(guesses, [&](const JavaCaller& guess) {
      name_leaf(blob, leaf);
      return follow(guess);
    });
  }

  bool follow_interpreted(const JavaCaller& leaf) {
    const uint64_t slot = leaf.fp - 3 * kWordBytes;
    found_ = {{word(slot), leaf.sp, {}}};
    return slot >= leaf.sp && is_interpreted(leaf.fp) && follow(caller_of_interpreted(leaf.fp));
  }

  // Adds the frames from this one on, and returns whether they lead to the call stub.
  bool follow(JavaCaller frame) {
    for (uint64_t lowest = stack_.address;
         ++steps_ < kMaxJavaSteps && found_.size() < Unwinder::kMaxFrames;) {
      if (frame.sp < lowest || frame.sp - stack_.address >= stack_.bytes.size()) {
        return false;
      }
      lowest = frame.sp + 1;
      if (frame.pc == code_.layout().call_stub_return) {
        end_ = caller_below(frame.fp + 2 * kWordBytes);
        return frame.fp >= frame.sp && end_.pc != 0;
      }
      const Blob* blob = code_.blob_at(memory_, frame.pc);
      if (blob == nullptr) {
        return false;
      }
      if (blob->kind == Blob::Kind::kInterpreter) {
        if (frame.fp < frame.sp || !is_interpreted(frame.fp)) {
          return false;
        }
        found_.push_back({word(frame.fp - 3 * kWordBytes), frame.sp, {}});
        frame = caller_of_interpreted(frame.fp);
        continue;
      }
      if (std::ranges::count(blob->deopt_handlers, frame.pc) != 0) {
        frame.pc = word(frame.sp + blob->original_pc_offset);
      }
      const JvmCode::Place* place = code_.place_at(memory_, *blob, frame.pc);
      // A thread that the JVM has stopped at a safepoint returns to where there was no call.
      const bool was_stopped = !found_.empty() && found_.back().label == "SafepointBlob";
      if (place != nullptr && !follows_java_call(*place) && !was_stopped) {
        return false;
      }
      if (blob->kind == Blob::Kind::kCompiled) {
        add_compiled(*blob, place, frame.sp);
      } else {
        found_.push_back({0, frame.sp, blob->name});
      }
      frame = caller_below(blob->frame_bytes != 0 ? frame.sp + blob->frame_bytes
                                                  : frame.fp + 2 * kWordBytes);
    }
    return false;
  }

  JavaWalk finish(Cursor cursor) {
    JavaWalk walk;
    for (const Found& each : found_) {
      const SourceFunction* method =
          each.method != 0 ? code_.method_at(memory_, each.method) : nullptr;
      const std::string_view label =
          each.label.empty() ? "unknown Java method" : std::string_view(each.label);
      walk.frames.push_back(
          {method != nullptr ? *method : SourceFunction{fmt::format("[{}]", label)},
           each.stack_pointer});
    }
    cursor.return_to(end_.pc, end_.sp);
    cursor.registers[kFramePointer] = end_.fp;
    walk.caller = cursor;
    return walk;
  }

  JvmCode& code_;
  JvmMemory& memory_;
  const StackWindow& stack_;
  std::vector<Found> found_;
  JavaCaller end_;
  uint64_t in_register_ = 0;  // The return address, if the leaf still has it in a register.
  size_t steps_ = 0;
};

}  // namespace

std::optional<JavaWalk> walk_java_frames(JvmCode& code, JvmMemory& memory, const StackWindow& stack,
                                         const Cursor& cursor) {
  return JavaWalker(code, memory, stack).run(cursor);
}

}  // namespace phaseprof
