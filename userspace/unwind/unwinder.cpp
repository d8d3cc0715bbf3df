// The unwinder recovers a call stack from a sample's registers and its copy of the stack.
//
// Each step goes from one frame to its caller, by the best method that the code offers: its DWARF
// call frame information (CFI), Go's table of frame sizes, or else the frame pointer. For example,
// CFI says for the sampled instruction that the canonical frame address (CFA) is rsp + 24 and that
// the return address is stored at CFA - 8:
//
//   rsp + 24   CFA: the caller's rsp
//   rsp + 16   return address: the caller's rip
//   rsp +  8   saved rbx
//   rsp +  0   a local variable
//
// The next step starts from the caller's rsp and rip.
//
// A stack counts as whole only if the walk ends at an entry point. There are three proofs of that:
//
// - The tables say that there is no caller.
// - The stack pointer is back at the value that the thread started with. A thread that was made
//   with a raw clone() starts in the middle of a function, whose tables then promise a caller that
//   does not exist. So a walk that fails after it has reached that value is cut back to there.
// - The tables lead to a return address that no call instruction can have pushed. makecontext() and
//   other coroutine libraries plant such an address under a coroutine's first function, or a zero.
//
// A leaf frame without tables is common even in well-built programs: PLT stubs, the C runtime's
// start-up code, glibc's clone(), hand-written assembly. The unwinder then tries each place where
// the return address may be. It accepts an address only if it points just after a
// call instruction and the walk from there gives a whole stack.
#include "unwind/unwinder.h"

#include <cstring>

#include "unwind/expression.h"
#include "unwind/frame_steps.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxCachedBytes = size_t{64} << 20;
// Any user can run a program whose unwind tables are crafted to be slow, so each walk has a budget.
// One unit of work is about one CFI instruction, and the budget is a few milliseconds.
constexpr size_t kMaxWork = size_t{1} << 20;
constexpr size_t kWorkPerFrame = 8;
constexpr size_t kWorkPerExpression = 64;
constexpr size_t kWorkPerGeneratedWalk = 4096;
constexpr int kMaxWalks = 3;
// Start-up code aligns the stack pointer and pushes an argument or two before its first call.
constexpr uint64_t kEntrySlackBytes = 32;
// A stack pointer that is further than this from the thread's first is surely on another stack.
constexpr uint64_t kLargestOwnStackBytes = uint64_t{64} << 20;

struct CodeLocation {
  Frame frame;
  Module* module = nullptr;  // Null unless the address is in an ELF file that could be opened.
};

// What a walk has learned about where its stack may end.
struct Trail {
  // After a frame without tables every step is a guess. If the walk then fails, the missing tables
  // are reported as the cause, rather than whatever stopped the last guess.
  std::optional<StackOutcome> failure_cause;
  // The frames from this index on were each found by the CFI of an ordinary call.
  size_t first_called = 0;
  // The number of frames up to the one that the thread started in, or 0.
  size_t frames_to_start = 0;
};

// A stack was copied long ago, by another thread. Each step needs the result of the one before, so
// without this the walk would wait for memory once in every frame.
void prefetch(std::span<const uint8_t> stack) {
  constexpr size_t kLineBytes = 64;
  constexpr size_t kMostBytes = size_t{16} << 10;
  for (size_t at = 0; at < std::min(stack.size(), kMostBytes); at += kLineBytes) {
    __builtin_prefetch(&stack[at]);
    // gcc takes a function that only prefetches for one without effects, and drops its calls.
    asm volatile("");
  }
}

class Walk {
 public:
  Walk(const SampleEvent& sample, const AddressSpace& memory, const Unwinder::Opener& open,
       const Unwinder::GeneratedWalker& walk_generated,
       absl::node_hash_map<FileId, Module>& modules, std::vector<Frame>& frames)
      : sample_(sample),
        stack_(sample),
        memory_(memory),
        open_(open),
        walk_generated_(walk_generated),
        modules_(modules),
        frames_(frames) {}

  StackOutcome run() {
    prefetch(sample_.stack.bytes);
    // The byte before the program counter is a breakpoint. If the file has no breakpoint there, a
    // uprobe put it in memory. Then either the probed instruction has yet to run, or it was one
    // byte long and has run. Try the first case, and fall back to the second.
    if (sample_.after_breakpoint) {
      Cursor probed{sample_.registers};
      const CodeLocation place = locate(--probed.registers[kProgramCounter]);
      if (place.module != nullptr &&
          !place.module->has_breakpoint(ElfAddress{place.frame.address}) &&
          walk_from(probed) == StackOutcome::kWhole) {
        return StackOutcome::kWhole;
      }
      frames_.clear();
    }
    const StackOutcome outcome = walk_from({sample_.registers});
    return outcome != StackOutcome::kWhole && walk_before_emulated_push() ? StackOutcome::kWhole
                                                                          : outcome;
  }

  bool is_exhausted() const { return work_ + stack_.links_passed() > kMaxWork; }
  bool has_failed_read() const {
    return has_failed_read_ || (module_ != nullptr && module_->has_failed());
  }
  // The first file without tables for a frame, among those whose .debug_frame has not been sought.
  const CodeLocation& lacking_tables() const { return lacking_tables_; }

 private:
  const UnwindRule& rule_at(const CodeLocation& place) {
    const UnwindRule& rule = place.module->rule_at(ElfAddress{place.frame.address});
    work_ += place.module->take_work();
    return rule;
  }

  // The kernel emulates a probed `push`, and moves the stack pointer before the program counter. A
  // sample in between is at the function's entry, with a saved register in place of its return
  // address. Leaves the frames as they were unless it finds a whole stack.
  bool walk_before_emulated_push() {
    if (kPushedByCall == 0 || sample_.kernel_frames.empty()) {
      return false;
    }
    Cursor before{sample_.registers};
    const CodeLocation place = locate(before.pc());
    const std::optional<uint64_t> pushed = stack_.read(before.sp());
    if (place.module == nullptr || !pushed || !rule_at(place).is_frameless() ||
        caller_at(*pushed) != Module::Caller::kNoCall) {
      return false;
    }
    before.registers[kStackPointer] += kWordBytes;
    std::vector<Frame> failed = std::exchange(frames_, {});
    if (walk_from(before) == StackOutcome::kWhole) {
      return true;
    }
    frames_ = std::move(failed);
    return false;
  }

  StackOutcome walk_from(const Cursor& cursor) {
    Trail trail{.first_called = frames_.size() + 1};
    const StackOutcome outcome = follow(cursor, trail);
    if (outcome != StackOutcome::kWhole && trail.frames_to_start != 0) {
      frames_.resize(trail.frames_to_start);
      return StackOutcome::kWhole;
    }
    return outcome == StackOutcome::kWhole || cut_at_planted_return(trail)
               ? StackOutcome::kWhole
               : trail.failure_cause.value_or(outcome);
  }

  StackOutcome follow(Cursor cursor, Trail& trail) {
    while (frames_.size() < Unwinder::kMaxFrames && !is_exhausted()) {
      work_ += kWorkPerFrame;
      const CodeLocation place = locate(cursor.pc() - (cursor.was_interrupted ? 0 : 1));
      if (place.frame.file == nullptr) {
        if (frames_.empty()) {
          frames_.push_back({});
        }
        const bool is_planted_zero = cursor.pc() == 0 && trail.first_called <= frames_.size() &&
                                     !is_scanning_ && is_on_other_stack(cursor.sp());
        return is_planted_zero ? StackOutcome::kWhole : StackOutcome::kNoMapping;
      }
      if (walk_generated_ && (*place.frame.file)->kind == CodeFile::Kind::kGenerated &&
          walk_generated_(cursor, frames_)) {
        work_ += kWorkPerGeneratedWalk;
        trail.first_called = frames_.size() + 1;
        continue;
      }
      frames_.push_back(place.frame);
      const UnwindRule* rule = place.module != nullptr ? &rule_at(place) : nullptr;
      if (rule != nullptr && !cursor.has_exact_stack_pointer) {
        settle_stack_pointer(*rule, cursor);
      }
      frames_.back().stack_pointer = cursor.sp();
      frames_.back().has_exact_stack_pointer = cursor.has_exact_stack_pointer;
      // A new thread starts in the middle of clone(), with an empty stack and no caller.
      const bool is_new_thread =
          cursor.was_interrupted && sample_.stack_top != 0 && cursor.sp() == sample_.stack_top;
      if (is_new_thread || (rule != nullptr && rule->kind == UnwindRule::Kind::kOutermost)) {
        return StackOutcome::kWhole;
      }
      if (rule != nullptr && rule->kind != UnwindRule::Kind::kNone) {
        if (!step_on_trail(*rule, cursor, trail)) {
          return StackOutcome::kTruncated;
        }
        continue;
      }
      if (is_at_stack_top(cursor) || cut_at_planted_return(trail)) {
        return StackOutcome::kWhole;
      }
      note_missing_tables(place, trail);
      if (cursor.was_interrupted && scan_for_caller(cursor, place)) {
        return StackOutcome::kWhole;
      }
      if (!step_by_frame_pointer(cursor, stack_) ||
          caller_at(cursor.pc()) == Module::Caller::kNoCall) {
        return StackOutcome::kNoUnwindInfo;
      }
    }
    return StackOutcome::kTruncated;
  }

  bool step_on_trail(const UnwindRule& rule, Cursor& cursor, Trail& trail) {
    // Tables that compute a return address, and do not read one, can climb to the top of any stack.
    const bool was_at_top = sample_.stack_top - cursor.sp() <= kEntrySlackBytes &&
                            rule.expressions.empty() && !cursor.was_interrupted &&
                            trail.frames_to_start == 0;
    const bool has_stepped = step(rule, cursor);
    if (was_at_top && (!has_stepped || cursor.sp() > sample_.stack_top)) {
      trail.frames_to_start = frames_.size();
    }
    if (has_stepped && rule.kind != UnwindRule::Kind::kCall) {
      trail.first_called = frames_.size() + 1;
    }
    return has_stepped;
  }

  void note_missing_tables(const CodeLocation& place, Trail& trail) {
    const bool is_missing = (*place.frame.file)->kind == CodeFile::Kind::kMissing;
    trail.failure_cause = trail.failure_cause.value_or(is_missing ? StackOutcome::kNoFile
                                                                  : StackOutcome::kNoUnwindInfo);
    trail.first_called = frames_.size() + 1;
    if (lacking_tables_.module == nullptr && place.module != nullptr && !is_scanning_ &&
        !place.module->has_sought_debug_frame()) {
      lacking_tables_ = place;
    }
  }

  bool is_on_other_stack(uint64_t stack_pointer) const {
    return sample_.stack_top != 0 &&
           sample_.stack_top + kEntrySlackBytes - stack_pointer > kLargestOwnStackBytes;
  }

  // If the walk has passed the planted return address of a coroutine, makes that the outermost
  // frame. This reads code, so it is asked only when a walk has run into trouble.
  bool cut_at_planted_return(const Trail& trail) {
    for (size_t at = trail.first_called; at < frames_.size() && !is_exhausted(); ++at) {
      Frame& frame = frames_[at];
      const auto module = modules_.find((*frame.file)->id);
      // A scan starts from a guess, which may well lead to some pointer to a function.
      if (module == modules_.end() || (is_scanning_ && !is_on_other_stack(frame.stack_pointer))) {
        continue;
      }
      const bool is_planted = module->second.is_planted(ElfAddress{frame.address + 1});
      work_ += module->second.take_work();
      if (is_planted) {
        ++frame.address;
        frames_.resize(at + 1);
        return true;
      }
    }
    return false;
  }

  CodeLocation locate(uint64_t address) {
    if (mapping_ == nullptr || !mapping_->holds(address)) {
      mapping_ = memory_.find(address);
      if (mapping_ == nullptr) {
        return {};
      }
      has_failed_read_ = has_failed_read();
      const CodeFilePtr& opened = mapping_->file->opened;
      file_ = opened && !opened->is_stale() ? &opened : &open_(*mapping_);
      const CodeFile& file = **file_;
      module_ = file.kind == CodeFile::Kind::kElf
                    ? &modules_.try_emplace(file.id, file.contents, file.stale).first->second
                    : nullptr;
    }
    const FileOffset offset = mapping_->offset_of(address);
    if (module_ != nullptr) {
      return {{file_, raw(module_->address_of(offset)), mapping_->file->inode.number}, module_};
    }
    return {{file_, (*file_)->kind == CodeFile::Kind::kGenerated ? address : raw(offset)}};
  }

  // Classifies the instruction before `return_address`. Code that is mapped but cannot be read is
  // assumed to be an indirect call.
  Module::Caller caller_at(uint64_t return_address) {
    const CodeLocation place = locate(return_address - 1);
    if (place.module == nullptr) {
      return place.frame.file != nullptr ? Module::Caller::kIndirect : Module::Caller::kNoCall;
    }
    const UnwindRule::Kind kind = rule_at(place).kind;
    // Signal trampolines and Go's goexit are valid return addresses, although no call precedes
    // them.
    if (kind == UnwindRule::Kind::kSignal || kind == UnwindRule::Kind::kOutermost) {
      return Module::Caller::kIndirect;
    }
    return place.module->caller_at(ElfAddress{place.frame.address + 1});
  }

  bool is_at_stack_top(const Cursor& cursor) const {
    // A leaf frame gets no slack: it may be a function that the entry point has just called, in
    // which case the entry point's frame is still to come.
    const uint64_t slack = cursor.was_interrupted ? 0 : kEntrySlackBytes;
    return std::ranges::any_of(
        std::array{sample_.stack_top, sample_.goroutine_stack_top}, [&](uint64_t top) {
          return top != 0 && top + kWordBytes - cursor.sp() <= slack + kWordBytes;
        });
  }

  std::optional<uint64_t> value_of(const RegisterRule& each, const UnwindRule& rule,
                                   const Registers& registers, std::optional<uint64_t> cfa) {
    switch (each.kind) {
      case RegisterRule::Kind::kAtOffset:
        return stack_.read(cfa.value_or(0) + each.value);
      case RegisterRule::Kind::kIsOffset:
        return cfa.value_or(0) + each.value;
      case RegisterRule::Kind::kInRegister:
        return registers[each.source] + each.value;
      case RegisterRule::Kind::kIsExpression:
        return evaluate(rule.expressions[each.value], registers, stack_, cfa);
      case RegisterRule::Kind::kAtExpression: {
        const auto address = evaluate(rule.expressions[each.value], registers, stack_, cfa);
        return address ? stack_.read(*address) : std::nullopt;
      }
      default:
        return std::nullopt;
    }
  }

  bool step(const UnwindRule& rule, Cursor& cursor) {
    if (rule.kind >= UnwindRule::Kind::kGo) {
      return step_go(rule, cursor, stack_);
    }
    if (rule.needs_link_register && !cursor.was_interrupted) {
      return false;
    }
    if (rule.saved_bytes != 0 && step_by_saved_registers(rule, cursor)) {
      return true;
    }
    work_ += rule.expressions.size() * kWorkPerExpression;
    const Registers before = cursor.registers;
    const std::optional<uint64_t> cfa = value_of(rule.cfa, rule, before, std::nullopt);
    if (!cfa) {
      return false;
    }
    cursor.registers[kStackPointer] = *cfa;
    for (const RegisterRule& each : rule.registers) {
      if (const std::optional<uint64_t> value = value_of(each, rule, before, cfa)) {
        cursor.registers[each.target] = *value;
      } else if (each.target == kProgramCounter) {
        return false;
      }
    }
    cursor.return_to(cursor.pc(), cursor.sp());
    cursor.was_interrupted = rule.kind == UnwindRule::Kind::kSignal;
    cursor.has_exact_stack_pointer = true;
    return cursor.pc() != before[kProgramCounter] || cursor.sp() != before[kStackPointer];
  }

  // The fast path, which serves nearly every step. It returns false and leaves the cursor unchanged
  // unless all the saved registers lie in the sample's main stack copy.
  bool step_by_saved_registers(const UnwindRule& rule, Cursor& cursor) const {
    const uint64_t cfa = cursor.registers[rule.cfa.source] + rule.cfa.value;
    const std::span<const uint8_t> bytes = sample_.stack.bytes;
    const uint64_t end = cfa - sample_.stack.address;
    if (cfa <= cursor.sp() || end > bytes.size() || end < rule.saved_bytes) {
      return false;
    }
    for (const RegisterRule& each : rule.registers) {
      std::memcpy(&cursor.registers[each.target], &bytes[end + each.value], kWordBytes);
    }
    cursor.return_to(cursor.pc(), cfa);
    cursor.has_exact_stack_pointer = true;
    return true;
  }

  // After a call, the link register points into the function that made it. That cannot be told from
  // a caller unless the caller has tables, which the leaf lacks.
  bool is_own_link(const Cursor& caller, const CodeLocation& leaf) {
    if (kPushedByCall != 0) {
      return false;
    }
    const CodeLocation place = locate(caller.pc() - 1);
    return place.module == leaf.module &&
           (place.module == nullptr || rule_at(place).kind == UnwindRule::Kind::kNone);
  }

  bool scan_for_caller(const Cursor& cursor, const CodeLocation& leaf) {
    if (is_scanning_) {
      return false;
    }
    const bool is_forwarder =
        leaf.module == nullptr || leaf.module->is_stub(ElfAddress{leaf.frame.address});
    const size_t depth = frames_.size();
    for (const auto& [caller, may_have_jumped] : guess_callers(cursor, stack_, is_forwarder)) {
      // A direct call to a function that has tables cannot be the call to this leaf, which has
      // none. The exception is a function that ended in a tail jump to the leaf.
      const Module::Caller call = caller_at(caller.pc());
      if (call == Module::Caller::kNoCall ||
          (call == Module::Caller::kToCodeWithRules && !may_have_jumped) ||
          is_own_link(caller, leaf)) {
        continue;
      }
      is_scanning_ = true;
      const StackOutcome outcome = walk_from(caller);
      is_scanning_ = false;
      if (outcome == StackOutcome::kWhole) {
        return true;
      }
      frames_.resize(depth);
    }
    return false;
  }

  const SampleEvent& sample_;
  StackMemory stack_;
  const AddressSpace& memory_;
  const Unwinder::Opener& open_;
  const Unwinder::GeneratedWalker& walk_generated_;
  absl::node_hash_map<FileId, Module>& modules_;
  std::vector<Frame>& frames_;
  CodeLocation lacking_tables_;
  bool is_scanning_ = false;
  bool has_failed_read_ = false;
  size_t work_ = 0;
  // A cache of the last lookup, because most frames lie in the same mapping as the previous frame.
  const Mapping* mapping_ = nullptr;
  const CodeFilePtr* file_ = nullptr;
  Module* module_ = nullptr;
};

}  // namespace

StackOutcome Unwinder::unwind(const SampleEvent& sample, const AddressSpace& memory,
                              const Opener& open, std::vector<Frame>& frames,
                              const DebugFrameFinder& find_debug_frame,
                              const GeneratedWalker& walk_generated) {
  frames.clear();
  switch (sample.context) {
    case SampleContext::kExec:
      return StackOutcome::kExec;
    case SampleContext::kExit:
      return StackOutcome::kExit;
    case SampleContext::kKernelThread:
      return StackOutcome::kKernelThread;
    case SampleContext::kProgram:
      break;
  }
  // If a file could not be read during a walk, the result is unreliable, so walk again. The next
  // walk finds that file either reopened or marked as missing. Walk again too if the tables that
  // it lacked turn up elsewhere.
  StackOutcome outcome{};
  for (int walks = 0; walks < kMaxWalks; ++walks) {
    frames.clear();
    Walk walk(sample, memory, open, walk_generated, modules_, frames);
    outcome = walk.run();
    const bool all_reads_succeeded = !walk.has_failed_read();
    bool has_new_tables = false;
    if (const CodeLocation& place = walk.lacking_tables();
        outcome == StackOutcome::kNoUnwindInfo && place.module != nullptr && all_reads_succeeded &&
        !sample.stack_dropped && find_debug_frame) {
      if (std::optional<Fd> section = find_debug_frame(**place.frame.file)) {
        has_new_tables = static_cast<bool>(*section);
        place.module->add_debug_frame(std::move(*section));
      }
    }
    if (walk.is_exhausted()) {
      trim();
    }
    if (all_reads_succeeded && !has_new_tables) {
      break;
    }
  }
  return sample.stack_dropped && outcome == StackOutcome::kNoUnwindInfo ? StackOutcome::kTruncated
                                                                        : outcome;
}

void Unwinder::trim() {
  size_t total = 0;
  for (const auto& [file, module] : modules_) {
    total += module.cached_bytes();
  }
  if (total > kMaxCachedBytes) {
    const size_t mean = total / modules_.size();
    absl::erase_if(modules_,
                   [mean](const auto& entry) { return entry.second.cached_bytes() >= mean; });
  }
}

}  // namespace phaseprof
