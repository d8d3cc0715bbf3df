#include "unwind/module.h"

#include "unwind_tables/code_patterns.h"

namespace phaseprof {
namespace {

constexpr size_t kWorkPerRead = 64;
constexpr size_t kBulkBytesPerWork = 64;
constexpr size_t kEntryBytes = 32;

size_t bytes_of(const UnwindRule& rule) {
  size_t bytes = sizeof(rule) + rule.registers.size() * sizeof(RegisterRule);
  for (const auto& expression : rule.expressions) {
    bytes += kEntryBytes + expression.size();
  }
  return bytes;
}

}  // namespace

Module::Module(std::shared_ptr<const Fd> contents, std::shared_ptr<std::atomic<bool>> has_failed)
    : contents_(std::move(contents)),
      has_failed_(std::move(has_failed)),
      file_(*contents_, *has_failed_),
      layout_(read_elf_layout(file_).value_or(ElfLayout())),
      frames_(file_, layout_),
      go_(GoTable::open(file_, layout_)) {}

// Functions are cached as well as rules, because samples keep hitting new addresses long after
// every function has been seen.
const FunctionFrameInfo* Module::function_at(ElfAddress address) {
  const auto known = functions_.upper_bound(raw(address));
  if (known != functions_.end() && known->second.start <= raw(address)) {
    return &known->second;
  }
  std::optional<FunctionFrameInfo> function = frames_.find(address);
  if (!function && debug_frames_) {
    function = debug_frames_->find(address);
  }
  if (!function) {
    return nullptr;
  }
  rule_bytes_ += sizeof(*function) + kEntryBytes + function->instructions.size();
  const uint64_t end = function->start + function->size;
  return &functions_.insert_or_assign(end, std::move(*function)).first->second;
}

const UnwindRule& Module::learn_rule(ElfAddress address) {
  UnwindRule rule;
  if (const auto go_function = go_ ? go_->find(address) : std::nullopt) {
    rule = go_->rule_at(*go_function, address);
  } else if (const FunctionFrameInfo* function = function_at(address)) {
    rule = function->rule_at(address);
    work_ += function->common->instructions.size() + function->instructions.size();
  }
  if (rule.kind == UnwindRule::Kind::kNone && kPushedByCall == 0 && is_in_signal_return(address)) {
    rule = signal_return_rule();
  }
  const size_t bulk = index_bytes() + frames_.scanned_bytes();
  work_ += kWorkPerRead + (bulk - std::exchange(charged_bytes_, bulk)) / kBulkBytesPerWork;
  const auto [known, is_new] = rules_.insert(std::move(rule));
  rule_bytes_ += is_new ? bytes_of(*known) : 0;
  return *(rule_by_address_[address] = &*known);
}

void Module::add_debug_frame(Fd section) {
  has_sought_debug_frame_ = true;
  if (!section) {
    return;
  }
  debug_frame_ = std::move(section);
  const ByteSource source(debug_frame_.get());
  debug_frame_bytes_ = source.size();
  debug_frames_.emplace(
      source, ElfLayout{.segments = layout_.segments, .debug_frame = {0, 0, debug_frame_bytes_}});
  rule_by_address_.clear();
  callers_.clear();
}

size_t Module::index_bytes() const {
  return frames_.index_bytes() + (go_ ? go_->index_bytes() : 0) +
         (debug_frames_ ? debug_frames_->index_bytes() + debug_frame_bytes_ : 0);
}

size_t Module::cached_bytes() const {
  return index_bytes() + rule_bytes_ + kEntryBytes * (rule_by_address_.size() + callers_.size());
}

bool Module::is_stub(ElfAddress address) const {
  return stub_at(read_program(file_, layout_, address, kPatternBytes), raw(address)).has_value();
}

// The address is that of either instruction, or is one less if a handler will return there.
bool Module::is_in_signal_return(ElfAddress address) const {
  return std::ranges::any_of(std::array{1, 0, -4}, [&](int distance) {
    return is_signal_return(
        read_program(file_, layout_, ElfAddress{raw(address) + distance}, kPatternBytes));
  });
}

bool Module::is_planted(ElfAddress return_address) {
  if (caller_at(return_address) != Caller::kNoCall) {
    return false;
  }
  work_ += kWorkPerRead;
  const std::vector<uint8_t> code = read_program(file_, layout_, return_address, kPatternBytes);
  return !code.empty() && !is_signal_return(code);
}

bool Module::has_breakpoint(ElfAddress address) const {
  return std::ranges::equal(read_program(file_, layout_, address, kBreakpoint.size()), kBreakpoint);
}

Module::Caller Module::caller_at(ElfAddress return_address) {
  const auto [known, is_new] = callers_.try_emplace(return_address, Caller::kNoCall);
  const std::optional<FileOffset> last = to_offset(layout_, ElfAddress{raw(return_address) - 1});
  if (!is_new || !last) {
    return known->second;
  }
  std::array<uint8_t, kLongestCallBytes> before{};
  file_.read_into(raw(*last) + 1 - before.size(), before);
  if (const std::optional<CallSite> call = call_ending_at(before)) {
    const ElfAddress target{raw(return_address) + call->distance.value_or(0)};
    if (!call->distance) {
      known->second = Caller::kIndirect;
    } else if (is_stub(target)) {
      known->second = Caller::kToStub;
    } else if (rule_at(target).kind == UnwindRule::Kind::kNone) {
      known->second = Caller::kToCodeWithoutRules;
    } else {
      known->second = Caller::kToCodeWithRules;
    }
  }
  return known->second;
}

}  // namespace phaseprof
