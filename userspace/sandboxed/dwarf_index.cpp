#include "sandboxed/dwarf_index.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "sandboxed/demangle.h"

namespace phaseprof {
namespace {

constexpr int kMaxNesting = 256;
constexpr int kMaxReferences = 8;

const char* mangled_name_of(Dwarf_Die& entry) {
  Dwarf_Attribute attribute;
  for (const unsigned key : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
    const char* name = dwarf_formstring(dwarf_attr_integrate(&entry, key, &attribute));
    // A C function's linkage name, if it has one, is an assembler alias such as __GI_write.
    if (name != nullptr &&
        (std::string_view(name).starts_with("_Z") || std::string_view(name).starts_with("_R"))) {
      return name;
    }
  }
  return nullptr;
}

// Follows an inlined call or a definition to the entry that declares the function in its scope.
Dwarf_Die declaration_of(Dwarf_Die entry) {
  Dwarf_Attribute attribute;
  Dwarf_Die target;
  for (int step = 0; step < kMaxReferences; ++step) {
    if ((dwarf_attr(&entry, DW_AT_abstract_origin, &attribute) == nullptr &&
         dwarf_attr(&entry, DW_AT_specification, &attribute) == nullptr) ||
        dwarf_formref_die(&attribute, &target) == nullptr) {
      break;
    }
    entry = target;
  }
  return entry;
}

// Where a function is declared, as in " (parser.c:12)". It is empty if the DWARF does not say.
std::string declared_place_of(Dwarf_Die entry) {
  // dwarf_decl_file() does not know that DWARF 5 counts files from 0.
  Dwarf_Attribute attribute;
  Dwarf_Word index = 0;
  Dwarf_Die unit;
  Dwarf_Files* files = nullptr;
  int line = 0;
  if (dwarf_formudata(dwarf_attr(&entry, DW_AT_decl_file, &attribute), &index) != 0 ||
      dwarf_decl_line(&entry, &line) != 0 ||
      dwarf_diecu(&entry, &unit, nullptr, nullptr) == nullptr ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
    return {};
  }
  const char* file = dwarf_filesrc(files, index, nullptr, nullptr);
  return file != nullptr ? fmt::format(" ({}:{})", base_name(file), line) : "";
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

void DwarfIndex::add_functions(Dwarf_Die& parent, const Scope* scope, int depth, Ranges& ranges) {
  const size_t scopes_before = scopes_.size();
  const size_t members_before = scope_of_.size();
  if (depth > 0 && dwarf_tag(&parent) != DW_TAG_lexical_block) {
    scope = &scopes_.emplace_back(Scope{parent, scope});
  }
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0 && depth < kMaxNesting;
       status = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) {
      add_ranges(child, ranges);
      if (scope != nullptr && dwarf_hasattr(&child, DW_AT_linkage_name) == 0) {
        scope_of_[child.addr] = scope;
      }
    }
    if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
        tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
        tag == DW_TAG_lexical_block) {
      add_functions(child, scope, depth + 1, ranges);
    }
  }
  if (scope_of_.size() == members_before) {
    scopes_.resize(scopes_before);
  }
}

DwarfIndex::Ranges& DwarfIndex::functions_in(Dwarf_Die& unit) {
  const auto [indexed, is_new] = functions_.try_emplace(unit.addr);
  if (is_new) {
    add_functions(unit, nullptr, 0, indexed->second);
    std::ranges::sort(indexed->second, {}, &Range::start);
  }
  return indexed->second;
}

// Returns what precedes the plain name of a declared function, as in "parser::Lexer::".
std::string DwarfIndex::qualifiers_of(Dwarf_Die entry, int depth) {
  Dwarf_Die unit;
  if (depth >= kMaxReferences || dwarf_diecu(&entry, &unit, nullptr, nullptr) == nullptr) {
    return {};
  }
  functions_in(unit);
  const auto found = scope_of_.find(entry.addr);
  std::string qualifiers;
  for (const Scope* scope = found != scope_of_.end() ? found->second : nullptr; scope != nullptr;
       scope = scope->parent) {
    Dwarf_Die each = scope->entry;
    if (dwarf_tag(&each) == DW_TAG_subprogram) {
      return identify(each, depth + 1).name + "::" + qualifiers;
    }
    const char* unnamed =
        dwarf_tag(&each) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
    const char* name = dwarf_diename(&each);
    qualifiers.insert(0, fmt::format("{}::", name != nullptr ? name : unnamed));
  }
  return qualifiers;
}

// gcc gives no mangled name to a function that other files cannot call, such as a lambda or a
// method in an anonymous namespace. Its name is then put together from its scopes.
SourceFunction DwarfIndex::identify(Dwarf_Die& entry, int depth) {
  if (const char* mangled = mangled_name_of(entry)) {
    const std::string name = demangle_name(mangled);
    return {.name = name, .variant = parameters_of(mangled, name)};
  }
  const char* name = dwarf_diename(&entry);
  if (name == nullptr) {
    return {};
  }
  const Dwarf_Die declaration = declaration_of(entry);
  SourceFunction function{.name = qualifiers_of(declaration, depth) + name,
                          .variant = declared_place_of(declaration)};
  // A lambda's operator() has no place of its own, but its class may have.
  if (const auto scope = scope_of_.find(declaration.addr);
      function.variant.empty() && scope != scope_of_.end()) {
    function.variant = declared_place_of(scope->second->entry);
  }
  return function;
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
  std::vector<SourceFunction> functions(1);
  if (Range* function = find(functions_in(unit->entry), raw(address))) {
    Dwarf_Die scope = function->entry;
    functions.back() = identify(scope);
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(&unit->entry, &files, nullptr);
    for (int depth = 0; depth < kMaxNesting && descend(scope, raw(address)); ++depth) {
      if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) {
        set_place(functions.back(),
                  dwarf_filesrc(files, number_of(scope, DW_AT_call_file), nullptr, nullptr),
                  number_of(scope, DW_AT_call_line));
        functions.push_back(identify(scope));
      }
    }
  }
  const SourceFunction place = line_at(address);
  set_place(functions.back(), place.source.c_str(), place.line);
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
