#include "sandboxed/dwarf_index.h"

#include <dwarf.h>

#include <algorithm>

#include "sandboxed/demangle.h"

namespace phaseprof {
namespace {

constexpr int kMaxNesting = 256;

std::string name_of(Dwarf_Die& entry) {
  Dwarf_Attribute attribute;
  for (const unsigned key : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    const char* name = dwarf_formstring(dwarf_attr_integrate(&entry, key, &attribute));
    // A C function's linkage name, if it has one, is an assembler alias such as __GI_write.
    if (name != nullptr && (key == DW_AT_name || std::string_view(name).starts_with("_Z") ||
                            std::string_view(name).starts_with("_R"))) {
      return demangle_name(name);
    }
  }
  return {};
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned key) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&entry, key, &attribute), &value);
  return value;
}

// Moves `scope` to the child block or inlined call that contains `address`, if there is one.
bool descend(Dwarf_Die& scope, uint64_t address) {
  Dwarf_Die child;
  for (int status = dwarf_child(&scope, &child); status == 0;
       status = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
        dwarf_haspc(&child, address) == 1) {
      scope = child;
      return true;
    }
  }
  return false;
}

void set_place(SourceFunction& function, const char* source, uint64_t line) {
  function.source = source == nullptr ? "" : source;
  function.line = line;
}

}  // namespace

DwarfIndex::DwarfIndex(const ElfFile& elf, const ElfFile* shared) {
  dwarf_.reset(dwarf_begin_elf(elf.handle(), DWARF_C_READ, nullptr));
  if (dwarf_ && shared != nullptr) {
    shared_.reset(dwarf_begin_elf(shared->handle(), DWARF_C_READ, nullptr));
    dwarf_setalt(dwarf_.get(), shared_.get());
  }
  // clang writes no .debug_aranges, so the ranges are read from each unit.
  Dwarf_CU* unit = nullptr;
  Dwarf_Die entry;
  while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &entry, nullptr) == 0) {
    add_ranges(entry, units_);
  }
  std::ranges::sort(units_, {}, &Range::start);
}

void DwarfIndex::add_ranges(Dwarf_Die& entry, Ranges& ranges) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&entry, at, &base, &start, &end)) > 0;) {
    // Linkers set the address of discarded code to 0 or 1.
    if (start > 1 && start < end) {
      ranges.push_back({start, end, entry});
    }
  }
}

void DwarfIndex::add_functions(Dwarf_Die& parent, int depth, Ranges& ranges) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0 && depth < kMaxNesting;
       status = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) {
      add_ranges(child, ranges);
    }
    if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
        tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_lexical_block) {
      add_functions(child, depth + 1, ranges);
    }
  }
}

DwarfIndex::Range* DwarfIndex::find(Ranges& ranges, uint64_t address) {
  const auto after = std::ranges::upper_bound(ranges, address, {}, &Range::start);
  return after != ranges.begin() && address < std::prev(after)->end ? &*std::prev(after) : nullptr;
}

std::vector<SourceFunction> DwarfIndex::functions_at(ElfAddress address) {
  Range* unit = find(units_, raw(address));
  if (unit == nullptr) {
    return {};
  }
  const auto [indexed, is_new] = functions_.try_emplace(dwarf_dieoffset(&unit->entry));
  if (is_new) {
    add_functions(unit->entry, 0, indexed->second);
    std::ranges::sort(indexed->second, {}, &Range::start);
  }
  std::vector<SourceFunction> functions(1);
  if (Range* function = find(indexed->second, raw(address))) {
    Dwarf_Die scope = function->entry;
    functions.back().name = name_of(scope);
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(&unit->entry, &files, nullptr);
    for (int depth = 0; depth < kMaxNesting && descend(scope, raw(address)); ++depth) {
      if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) {
        set_place(functions.back(),
                  dwarf_filesrc(files, number_of(scope, DW_AT_call_file), nullptr, nullptr),
                  number_of(scope, DW_AT_call_line));
        functions.push_back({name_of(scope)});
      }
    }
  }
  SourceFunction place = line_at(address);
  place.name = std::move(functions.back().name);
  functions.back() = std::move(place);
  return functions;
}

SourceFunction DwarfIndex::line_at(ElfAddress address) {
  SourceFunction place;
  Range* unit = find(units_, raw(address));
  Dwarf_Line* line = unit != nullptr ? dwarf_getsrc_die(&unit->entry, raw(address)) : nullptr;
  int number = 0;
  if (dwarf_lineno(line, &number) == 0) {
    set_place(place, dwarf_linesrc(line, nullptr, nullptr), number);
  }
  return place;
}

}  // namespace phaseprof
