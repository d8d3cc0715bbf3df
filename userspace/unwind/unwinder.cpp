// Each step goes from a frame to its caller by the best means that the code there offers: its CFI,
// Go's frame sizes, or the frame pointer.
//
// A stack is whole only if it ends at an entry point: where the tables say that there is no caller,
// or where the stack pointer is back at the value that the kernel started the thread with.
//
// A leaf without tables is common even in well-built programs: PLT stubs, the C runtime's start-up
// code, glibc's clone(), hand-written assembly. Its return address is then looked for in the first
// few words of the stack, and believed only if it follows a call and leads to a whole stack.
#include "unwind/unwinder.h"

#include <cstring>

#include "unwind/expression.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxCachedBytes = size_t{64} << 20;
// Anybody can run a program whose tables are made to be slow. This is some milliseconds of them.
constexpr size_t kMaxWork = size_t{1} << 20;
constexpr size_t kWorkPerFrame = 8;
constexpr size_t kWorkPerExpression = 64;
constexpr int kMaxWalks = 3;
constexpr uint64_t kScannedWords = 12;
// Start-up code aligns the stack pointer and pushes an argument or two before its first call.
constexpr uint64_t kEntrySlackBytes = 32;

struct Cursor {
  Registers registers{};
  bool was_interrupted = true;  // Else the program counter is a return address.

  uint64_t pc() const { return registers[kProgramCounter]; }
  uint64_t sp() const { return registers[kStackPointer]; }
};

struct Place {
  Frame frame;
  Module* module = nullptr;  // Null unless it is in an ELF file that is open.
};

class Walk {
 public:
  Walk(const SampleEvent& sample, const AddressSpace& memory, const Unwinder::Opener& open,
       absl::node_hash_map<FileId, Module>& modules, std::vector<Frame>& frames)
      : sample_(sample),
        stack_(sample),
        memory_(memory),
        open_(open),
        modules_(modules),
        frames_(frames) {}

  StackOutcome run() {
    // A breakpoint that is in memory and not in the file is a uprobe's. Either its instruction has
    // yet to run, or it was one byte long and has run.
    if (sample_.after_breakpoint) {
      Cursor probed{sample_.registers};
      const Place place = locate(--probed.registers[kProgramCounter]);
      if (place.module != nullptr &&
          !place.module->has_breakpoint(ElfAddress{place.frame.address}) &&
          from(probed) == StackOutcome::kWhole) {
        return StackOutcome::kWhole;
      }
      frames_.clear();
    }
    return from({sample_.registers});
  }

  bool is_exhausted() const { return work_ + stack_.links_passed() > kMaxWork; }
  bool has_failed_read() const {
    return has_failed_read_ || (module_ != nullptr && module_->has_failed());
  }

 private:
  const UnwindRule& rule_at(const Place& place) {
    const UnwindRule& rule = place.module->rule_at(ElfAddress{place.frame.address});
    work_ += place.module->take_work();
    return rule;
  }

  StackOutcome from(Cursor cursor) {
    // Beyond a frame without tables every step is a guess, and so is the reason that it ends.
    std::optional<StackOutcome> doubt;
    while (frames_.size() < Unwinder::kMaxFrames && !is_exhausted()) {
      work_ += kWorkPerFrame;
      const Place place = locate(cursor.pc() - (cursor.was_interrupted ? 0 : 1));
      if (place.frame.file == nullptr) {
        if (frames_.empty()) {
          frames_.push_back({});
        }
        return doubt.value_or(StackOutcome::kNoMapping);
      }
      frames_.push_back(place.frame);
      frames_.back().stack_pointer = cursor.sp();
      const UnwindRule* rule = place.module != nullptr ? &rule_at(place) : nullptr;
      // A new thread starts in the middle of the function that made it.
      const bool is_newborn =
          cursor.was_interrupted && sample_.stack_top != 0 && cursor.sp() == sample_.stack_top;
      if (is_newborn || (rule != nullptr && rule->kind == UnwindRule::Kind::kOutermost)) {
        return StackOutcome::kWhole;
      }
      if (rule != nullptr && rule->kind != UnwindRule::Kind::kNone) {
        if (!step(*rule, cursor)) {
          return doubt.value_or(StackOutcome::kTruncated);
        }
        continue;
      }
      if (is_at_stack_top(cursor)) {
        return StackOutcome::kWhole;
      }
      const bool is_missing = (*place.frame.file)->kind == CodeFile::Kind::kMissing;
      doubt = doubt.value_or(is_missing ? StackOutcome::kNoFile : StackOutcome::kNoUnwindInfo);
      if (cursor.was_interrupted && scan_for_caller(cursor, place)) {
        return StackOutcome::kWhole;
      }
      if (!step_by_frame_pointer(cursor) || caller_at(cursor.pc()) == Module::Caller::kNoCall) {
        return *doubt;
      }
    }
    return StackOutcome::kTruncated;
  }

  Place locate(uint64_t address) {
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

  // Code that cannot be read gets the benefit of the doubt.
  Module::Caller caller_at(uint64_t return_address) {
    const Place place = locate(return_address - 1);
    if (place.module == nullptr) {
      return place.frame.file != nullptr ? Module::Caller::kIndirect : Module::Caller::kNoCall;
    }
    const UnwindRule::Kind kind = rule_at(place).kind;
    // The kernel and Go's scheduler plant return addresses that no call made.
    if (kind == UnwindRule::Kind::kSignal || kind == UnwindRule::Kind::kOutermost) {
      return Module::Caller::kIndirect;
    }
    return place.module->caller_at(ElfAddress{place.frame.address + 1});
  }

  bool is_at_stack_top(const Cursor& cursor) const {
    // A leaf that close to the top may be a function that the entry point has just called.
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
    if (rule.kind == UnwindRule::Kind::kGo || rule.kind == UnwindRule::Kind::kGoStackSwitch) {
      return step_go(rule, cursor);
    }
    if (rule.saved_bytes != 0 && step_plainly(rule, cursor)) {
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
    cursor.was_interrupted = rule.kind == UnwindRule::Kind::kSignal;
    return cursor.pc() != before[kProgramCounter] || cursor.sp() != before[kStackPointer];
  }

  // Nearly every step is this one. It changes nothing unless the whole frame is in the main copy.
  bool step_plainly(const UnwindRule& rule, Cursor& cursor) const {
    const uint64_t cfa = cursor.registers[rule.cfa.source] + rule.cfa.value;
    const std::span<const uint8_t> bytes = sample_.stack.bytes;
    const uint64_t end = cfa - sample_.stack.address;
    if (cfa <= cursor.sp() || end > bytes.size() || end < rule.saved_bytes) {
      return false;
    }
    cursor.registers[kStackPointer] = cfa;
    for (const RegisterRule& each : rule.registers) {
      std::memcpy(&cursor.registers[each.target], &bytes[end + each.value], kWordBytes);
    }
    cursor.was_interrupted = false;
    return true;
  }

  // A function that has not set up its frame pointer, or never does, is missing from the chain.
  bool step_go(const UnwindRule& rule, Cursor& cursor) {
    const uint64_t cfa = cursor.sp() + rule.cfa.value;
    const bool is_in_chain = cursor.registers[kFramePointer] == cfa - 2 * kWordBytes;
    if (rule.kind == UnwindRule::Kind::kGo && (!is_in_chain || rule.is_frameless()) &&
        return_through(cfa - kWordBytes, cursor)) {
      return true;
    }
    return step_by_frame_pointer(cursor);
  }

  bool return_through(uint64_t slot, Cursor& cursor) {
    const std::optional<uint64_t> return_address = stack_.read(slot);
    if (return_address) {
      cursor.registers[kProgramCounter] = *return_address;
      cursor.registers[kStackPointer] = slot + kWordBytes;
      cursor.was_interrupted = false;
    }
    return return_address.has_value();
  }

  bool step_by_frame_pointer(Cursor& cursor) {
    const uint64_t record = cursor.registers[kFramePointer];
    const std::optional<uint64_t> next = stack_.read(record);
    // The chain may move to another stack, but never to a part of this one that is not in use.
    const bool is_dead = record < cursor.sp() && record >= sample_.stack.address &&
                         cursor.sp() - sample_.stack.address <= sample_.stack.bytes.size();
    if (!next || is_dead || *next == record || !return_through(record + kWordBytes, cursor)) {
      return false;
    }
    cursor.registers[kFramePointer] = *next;
    return true;
  }

  bool scan_for_caller(const Cursor& cursor, const Place& leaf) {
    if (is_scanning_) {
      return false;
    }
    const bool is_stub =
        leaf.module != nullptr && leaf.module->is_stub(ElfAddress{leaf.frame.address});
    // clone() has tables up to its system call, and none for it.
    const bool is_in_system_call = cursor.registers[kSystemCallReturn] == cursor.pc();
    const size_t depth = frames_.size();
    const uint64_t frame_pointer = cursor.registers[kFramePointer];
    for (uint64_t word = 0; word < kScannedWords; ++word) {
      const uint64_t slot = cursor.sp() + word * kWordBytes;
      Cursor caller = cursor;
      if (slot == frame_pointer || !return_through(slot, caller)) {
        break;
      }
      // A call to a function that has tables did not lead here, unless that ended in a jump.
      const Module::Caller call = caller_at(caller.pc());
      const bool may_have_jumped =
          word == 0 && (is_stub || is_in_system_call || leaf.module == nullptr);
      if (call == Module::Caller::kNoCall ||
          (call == Module::Caller::kToCodeWithRules && !may_have_jumped)) {
        continue;
      }
      is_scanning_ = true;
      const StackOutcome outcome = from(caller);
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
  absl::node_hash_map<FileId, Module>& modules_;
  std::vector<Frame>& frames_;
  bool is_scanning_ = false;
  bool has_failed_read_ = false;
  size_t work_ = 0;
  // Most frames lie in the mapping of the one before.
  const Mapping* mapping_ = nullptr;
  const CodeFilePtr* file_ = nullptr;
  Module* module_ = nullptr;
};

}  // namespace

StackOutcome Unwinder::unwind(const SampleEvent& sample, const AddressSpace& memory,
                              const Opener& open, std::vector<Frame>& frames) {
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
  // A walk that met a failed read is wrong. The next finds that file reopened, or else missing.
  StackOutcome outcome{};
  for (int walks = 0; walks < kMaxWalks; ++walks) {
    frames.clear();
    Walk walk(sample, memory, open, modules_, frames);
    outcome = walk.run();
    const bool is_sound = !walk.has_failed_read();
    if (walk.is_exhausted()) {
      trim();
    }
    if (is_sound) {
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
