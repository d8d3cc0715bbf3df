#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_set.h>

#include <memory>
#include <utility>

#include "base/fd.h"
#include "unwind_tables/frame_table.h"
#include "unwind_tables/go_table.h"

namespace phaseprof {

// The unwind tables of one ELF file, read on demand and cached. All processes that map the file
// share one Module.
class Module {
 public:
  // The kind of call instruction, if any, that precedes a candidate return address.
  enum class Caller : uint8_t {
    kNoCall,
    kIndirect,
    kToStub,
    kToCodeWithoutRules,
    kToCodeWithRules
  };

  // `has_failed` is set when a read of the file fails or times out. After that the module's answers
  // are unreliable, and it must be replaced.
  explicit Module(
      std::shared_ptr<const Fd> contents,
      std::shared_ptr<std::atomic<bool>> has_failed = std::make_shared<std::atomic<bool>>());

  // A damaged file may have no segment for an offset. The offset then stands in for the address.
  ElfAddress address_of(FileOffset offset) const {
    return to_address(layout_, offset).value_or(ElfAddress{raw(offset)});
  }

  const UnwindRule& rule_at(ElfAddress address) {
    const auto found = rule_by_address_.find(address);
    return found != rule_by_address_.end() ? *found->second : learn_rule(address);
  }

  Caller caller_at(ElfAddress return_address);
  // Whether no call can have pushed this return address, and it is not a signal's either. The code
  // that makes a coroutine puts such an address under the coroutine's first function.
  bool is_planted(ElfAddress return_address);
  bool is_stub(ElfAddress address) const;
  bool has_breakpoint(ElfAddress address) const;

  // Adds the contents of a .debug_frame section that is compressed or in a separate debug file. An
  // empty Fd says that there is none.
  void add_debug_frame(Fd section);
  bool has_sought_debug_frame() const { return has_sought_debug_frame_; }

  bool has_failed() const { return *has_failed_; }
  size_t cached_bytes() const;
  // Returns the work spent on reading the file since the last call. One unit is about the time that
  // one CFI instruction takes.
  size_t take_work() { return std::exchange(work_, 0); }

 private:
  const FunctionFrameInfo* function_at(ElfAddress address);
  const UnwindRule& learn_rule(ElfAddress address);
  bool is_in_signal_return(ElfAddress address) const;
  size_t index_bytes() const;

  std::shared_ptr<const Fd> contents_;
  std::shared_ptr<std::atomic<bool>> has_failed_;
  ByteSource file_;
  ElfLayout layout_;
  FrameTable frames_;
  std::optional<GoTable> go_;
  Fd debug_frame_;
  size_t debug_frame_bytes_ = 0;
  std::optional<FrameTable> debug_frames_;
  bool has_sought_debug_frame_ = false;
  absl::btree_map<uint64_t, FunctionFrameInfo> functions_;  // Keyed by end address.
  // Each distinct rule is stored once. A whole compiler has only a few hundred.
  absl::node_hash_set<UnwindRule> rules_;
  absl::flat_hash_map<ElfAddress, const UnwindRule*> rule_by_address_;
  absl::flat_hash_map<ElfAddress, Caller> callers_;
  size_t rule_bytes_ = 0;
  size_t charged_bytes_ = 0;
  size_t work_ = 0;
};

}  // namespace phaseprof
