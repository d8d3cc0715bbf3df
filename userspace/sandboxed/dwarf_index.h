#pragma once

#include <absl/container/flat_hash_map.h>
#include <elfutils/libdw.h>

#include <memory>
#include <vector>

#include "sandbox/answers.h"
#include "sandboxed/elf_file.h"

namespace phaseprof {

// Looks up inlined functions, source files and lines. Each compilation unit is indexed on first
// use, because libdw's own search walks the whole unit for every address. For the sandbox only.
class DwarfIndex {
 public:
  // `shared` is the file that dwz moved common entries into, or null. Both must outlive this.
  DwarfIndex(const ElfFile& elf, const ElfFile* shared);

  // Returns the function at `address` and those inlined into it, outermost first. The result is
  // empty if the DWARF does not cover the address.
  std::vector<SourceFunction> functions_at(ElfAddress address);
  // Returns only the source file and line, and leaves the name empty.
  SourceFunction line_at(ElfAddress address);

 private:
  struct Range {
    uint64_t start = 0;
    uint64_t end = 0;
    Dwarf_Die entry{};
  };
  using Ranges = std::vector<Range>;
  using Handle = std::unique_ptr<Dwarf, decltype(&dwarf_end)>;

  static void add_ranges(Dwarf_Die& entry, Ranges& ranges);
  static void add_functions(Dwarf_Die& parent, int depth, Ranges& ranges);
  static Range* find(Ranges& ranges, uint64_t address);

  Handle shared_{nullptr, dwarf_end};
  Handle dwarf_{nullptr, dwarf_end};
  Ranges units_;
  absl::flat_hash_map<Dwarf_Off, Ranges> functions_;  // Keyed by the unit's offset.
};

}  // namespace phaseprof
