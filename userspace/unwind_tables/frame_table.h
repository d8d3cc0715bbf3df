#pragma once

#include <absl/container/node_hash_map.h>

#include <optional>
#include <vector>

#include "unwind_tables/cfi_program.h"
#include "unwind_tables/elf_layout.h"

namespace phaseprof {

// A DWARF frame description entry (FDE): one function's call frame information.
struct FunctionFrameInfo {
  uint64_t start = 0;
  uint64_t size = 0;
  const CommonFrameInfo* common = nullptr;
  std::vector<uint8_t> instructions;

  UnwindRule rule_at(ElfAddress address) const {
    return run_cfi_program(*common, instructions, raw(address) - start);
  }
};

// Finds a function's call frame information in .eh_frame or .debug_frame, reading entries on
// demand. It is safe on untrusted files, so it may run outside the sandbox. It does not own the
// file.
class FrameTable {
 public:
  FrameTable(const ByteSource& file, ElfLayout layout);

  std::optional<FunctionFrameInfo> find(ElfAddress address);

  size_t index_bytes() const {
    return (eh_frame_.index.size() + debug_frame_.index.size()) * sizeof(IndexEntry);
  }
  // The size of the sections that had no index, and so had to be read in full.
  size_t scanned_bytes() const { return scanned_bytes_; }

 private:
  // The same layout as an entry of .eh_frame_hdr. `start` is relative to the section's
  // `start_base`, and `record` to its `record_base`.
  struct IndexEntry {
    int32_t start;
    int32_t record;
  };

  struct Section {
    Extent extent;
    bool is_debug_frame = false;
    bool indexed = false;
    bool is_scanned = false;  // The index was built from the entries, and is not the linker's.
    uint64_t start_base = 0;
    uint64_t record_base = 0;
    std::vector<IndexEntry> index;
  };

  std::optional<FunctionFrameInfo> find_in(Section& section, uint64_t address);
  std::optional<FunctionFrameInfo> last_indexed_before(const Section& section, uint64_t address);
  bool load_index(Section& section);
  void build_index(Section& section);
  std::vector<uint8_t> read_record(const Section& section, uint64_t position) const;
  std::optional<FunctionFrameInfo> parse_function(const Section& section, uint64_t position,
                                                  std::span<const uint8_t> record);
  const CommonFrameInfo* common_at(const Section& section, uint64_t position);

  ByteSource file_;
  ElfLayout layout_;
  Section eh_frame_;
  Section debug_frame_;
  size_t scanned_bytes_ = 0;
  absl::node_hash_map<uint64_t, std::optional<CommonFrameInfo>> commons_;  // By file offset.
};

}  // namespace phaseprof
