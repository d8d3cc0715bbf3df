#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>
#include <elfutils/libdw.h>

#include <deque>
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
  // A namespace, class or function that has other functions declared in it.
  struct Scope {
    Dwarf_Die entry{};
    const Scope* parent = nullptr;
  };
  using Ranges = std::vector<Range>;
  using Handle = std::unique_ptr<Dwarf, decltype(&dwarf_end)>;

  static void add_ranges(Dwarf_Die& entry, Ranges& ranges);
  void add_functions(Dwarf_Die& parent, const Scope* scope, int depth, Ranges& ranges);
  Ranges& functions_in(Dwarf_Die& unit);
  std::string qualifiers_of(Dwarf_Die entry, int depth);
  SourceFunction identify(Dwarf_Die& entry, int depth = 0);
  static Range* find(Ranges& ranges, uint64_t address);

  Handle shared_{nullptr, dwarf_end};
  Handle dwarf_{nullptr, dwarf_end};
  Ranges units_;
  // These maps are keyed by the address of an entry, as offsets repeat in the shared file.
  absl::node_hash_map<const void*, Ranges> functions_;  // For each unit.
  // For each function that has no mangled name. Its plain name lacks its namespace and class.
  absl::flat_hash_map<const void*, const Scope*> scope_of_;
  std::deque<Scope> scopes_;
};

}  // namespace phaseprof
