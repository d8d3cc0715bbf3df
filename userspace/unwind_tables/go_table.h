#pragma once

#include <optional>
#include <string>
#include <vector>

#include "unwind_tables/elf_layout.h"
#include "unwind_tables/unwind_rule.h"

namespace phaseprof {

// Reads Go's function table (.gopclntab), which even a stripped program keeps, in the layouts of Go
// 1.18 and later. It is safe on untrusted files, so it may run outside the sandbox. It does not own
// the file.
class GoTable {
 public:
  struct Function {
    uint64_t start = 0;
    uint64_t size = 0;
    std::string name;
    uint32_t frame_size_table = 0;
    uint8_t flags = 0;
  };

  // Returns no value unless the file has a table in a supported layout.
  static std::optional<GoTable> open(const ByteSource& file, const ElfLayout& layout);

  std::optional<Function> find(ElfAddress address) const;
  std::vector<Function> functions() const;
  UnwindRule rule_at(const Function& function, ElfAddress address) const;
  size_t index_bytes() const { return index_.size() * sizeof(IndexEntry); }

 private:
  struct IndexEntry {
    uint32_t start;
    uint32_t record;
  };

  template <typename Read>
  Function function_at(size_t index, const Read& read) const;

  ByteSource file_;
  Extent table_;
  uint64_t text_ = 0;
  uint64_t instruction_quantum_ = 1;  // The unit of the distances in its tables.
  uint64_t names_ = 0;
  uint64_t value_tables_ = 0;
  uint64_t records_ = 0;
  size_t flags_position_ = 0;
  std::vector<IndexEntry> index_;  // One extra entry at the end marks where the last function ends.
};

}  // namespace phaseprof
