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

// What unwinding has learned about one ELF file, for every process that maps it.
class Module {
 public:
  // What precedes a supposed return address.
  enum class Caller : uint8_t {
    kNoCall,
    kIndirect,
    kToStub,
    kToCodeWithoutRules,
    kToCodeWithRules
  };

  // A read of a guarded file that fails or times out sets `has_failed`. From then on the answers
  // are wrong, and the module must be replaced.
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
  bool is_stub(ElfAddress address) const;
  bool has_breakpoint(ElfAddress address) const;

  bool has_failed() const { return *has_failed_; }
  size_t cached_bytes() const;
  // What reading the file has cost since the last call, in about the time of a CFI instruction.
  size_t take_work() { return std::exchange(work_, 0); }

 private:
  const FunctionFrameInfo* function_at(ElfAddress address);
  const UnwindRule& learn_rule(ElfAddress address);
  size_t index_bytes() const { return frames_.index_bytes() + (go_ ? go_->index_bytes() : 0); }

  std::shared_ptr<const Fd> contents_;
  std::shared_ptr<std::atomic<bool>> has_failed_;
  ByteSource file_;
  ElfLayout layout_;
  FrameTable frames_;
  std::optional<GoTable> go_;
  absl::btree_map<uint64_t, FunctionFrameInfo> functions_;  // By their ends.
  absl::node_hash_set<UnwindRule> rules_;                   // A few hundred serve a whole compiler.
  absl::flat_hash_map<ElfAddress, const UnwindRule*> rule_by_address_;
  absl::flat_hash_map<ElfAddress, Caller> callers_;
  size_t rule_bytes_ = 0;
  size_t charged_bytes_ = 0;
  size_t work_ = 0;
};

}  // namespace phaseprof
