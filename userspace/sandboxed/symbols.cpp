#include "sandboxed/symbols.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <tuple>

#include "sandboxed/demangle.h"
#include "unwind_tables/code_patterns.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxEnclosingDistance = 16;
constexpr uint64_t kStrippedLabelReach = 4096;

// A sort key for aliases that puts the familiar name first: `malloc` before `__libc_malloc`.
auto preference(const RawSymbol& symbol) {
  const std::string_view name = plain_symbol(symbol.name);
  const bool is_obsolete = std::string_view(symbol.name).starts_with("cfree");
  return std::tuple(symbol.is_local, is_obsolete, name.find_first_not_of('_'), name.size(), name);
}

// Maps the address of each slot in the global offset table to its symbol's name.
absl::flat_hash_map<uint64_t, const char*> slot_names(const ElfFile& elf) {
  absl::flat_hash_map<uint64_t, const char*> names;
  const ElfFile::Section* symbols = elf.find(".dynsym");
  for (const ElfFile::Section& section : elf.sections()) {
    if (symbols == nullptr || section.header.sh_type != SHT_RELA) {
      continue;
    }
    Elf_Data* relocations = section.data();
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (int i = 0; gelf_getrela(relocations, i, &relocation) != nullptr; ++i) {
      const auto type = GELF_R_TYPE(relocation.r_info);
      const auto index = static_cast<int>(GELF_R_SYM(relocation.r_info));
      if (std::ranges::count(kSlotRelocations, type) != 0 &&
          gelf_getsym(symbols->data(), index, &symbol) != nullptr) {
        names[relocation.r_offset] = elf.string_at(symbols->header.sh_link, symbol.st_name).data();
      }
    }
  }
  return names;
}

// Calls `visit(symbol, name, source)` for each named symbol that the file defines. `source` is the
// name of the source file of a local symbol, or null.
template <typename Visit>
void visit_symbols(const ElfFile& elf, bool exported_only, const Visit& visit) {
  for (const ElfFile::Section& section : elf.sections()) {
    if ((exported_only || section.header.sh_type != SHT_SYMTAB) &&
        section.header.sh_type != SHT_DYNSYM) {
      continue;
    }
    const ElfFile::Section* strings = elf.at_index(section.header.sh_link);
    const auto names = strings == nullptr ? std::span<uint8_t>() : strings->bytes();
    if (names.empty() || names.back() != 0) {
      continue;
    }
    Elf_Data* data = section.data();
    GElf_Sym symbol;
    const char* source = nullptr;
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      const char* name = symbol.st_name != 0 && symbol.st_name < names.size()
                             ? reinterpret_cast<const char*>(&names[symbol.st_name])
                             : nullptr;
      if (GELF_ST_TYPE(symbol.st_info) == STT_FILE) {
        source = name;
      } else if (name != nullptr && symbol.st_shndx != SHN_UNDEF) {
        visit(symbol, name, GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? source : nullptr);
      }
    }
  }
}

}  // namespace

void append_function_symbols(const ElfFile& elf, std::vector<RawSymbol>& symbols,
                             bool exported_only) {
  const ElfFile::Section* all = exported_only ? nullptr : elf.find(".symtab");
  const ElfFile::Section* exported = elf.find(".dynsym");
  symbols.reserve(symbols.size() + (all != nullptr ? all->entries() : 0) +
                  (exported != nullptr ? exported->entries() : 0));
  visit_symbols(elf, exported_only,
                [&](const GElf_Sym& symbol, const char* name, const char* source) {
                  const int type = GELF_ST_TYPE(symbol.st_info);
                  if (type == STT_FUNC || type == STT_GNU_IFUNC) {
                    symbols.push_back({symbol.st_value, symbol.st_size, name,
                                       GELF_ST_BIND(symbol.st_info) == STB_LOCAL, false,
                                       type == STT_GNU_IFUNC, source});
                  }
                });
}

void append_labels(const ElfFile& elf, std::vector<RawSymbol>& labels) {
  // In a stripped file, code that follows a label may be a function whose symbol is gone.
  const uint64_t reach = elf.find(".symtab") != nullptr ? UINT64_MAX : kStrippedLabelReach;
  visit_symbols(elf, false, [&](const GElf_Sym& symbol, const char* name, const char* source) {
    const int type = GELF_ST_TYPE(symbol.st_info);
    GElf_Shdr section;
    // On arm64, labels such as $x and $d only say whether code or data follows.
    if (name[0] != '$' && (type == STT_NOTYPE || (type == STT_FUNC && symbol.st_size == 0)) &&
        gelf_getshdr(elf_getscn(elf.handle(), symbol.st_shndx), &section) != nullptr &&
        (section.sh_flags & SHF_EXECINSTR) != 0 &&
        symbol.st_value - section.sh_addr < section.sh_size) {
      const uint64_t rest = section.sh_addr + section.sh_size - symbol.st_value;
      labels.push_back({symbol.st_value,
                        symbol.st_size != 0 ? symbol.st_size : std::min(rest, reach), name,
                        GELF_ST_BIND(symbol.st_info) == STB_LOCAL, false, false, source});
    }
  });
}

void append_stub_symbols(const ElfFile& elf, std::vector<RawSymbol>& symbols) {
  const auto names = slot_names(elf);
  for (const ElfFile::Section& section : elf.sections()) {
    if (!section.name.starts_with(".plt")) {
      continue;
    }
    const std::span<const uint8_t> code = section.bytes();
    // Stubs take 8, 16 or 24 bytes, and a section does not always say which.
    constexpr size_t kUnit = 8;
    const size_t least = section.header.sh_entsize == kUnit ? kUnit : 2 * kUnit;
    for (size_t at = 0, size = 0; at + least <= code.size(); at += size) {
      const uint64_t address = section.header.sh_addr + at;
      const std::optional<Stub> stub = stub_at(code.subspan(at), address);
      const auto name = stub ? names.find(stub->slot) : names.end();
      size = kUnit;
      if (name != names.end()) {
        size = std::max(least, (stub->bytes + kUnit - 1) / kUnit * kUnit);
        symbols.push_back({address, size, name->second, false, true});
      }
    }
  }
}

SymbolTable::SymbolTable(std::vector<RawSymbol> symbols) : symbols_(std::move(symbols)) {
  std::ranges::sort(symbols_, {}, &RawSymbol::address);
}

std::string_view SymbolTable::source_of(const RawSymbol& symbol) {
  const std::string_view name = plain_symbol(symbol.name);
  if (symbol.source == nullptr || name.starts_with("_Z") || name.starts_with("_R")) {
    return {};
  }
  if (name == symbol.name) {
    return symbol.source;
  }
  // A part that the compiler has split off, such as parse.cold, is local even if parse is not.
  if (!global_c_names_) {
    global_c_names_.emplace();
    for (const RawSymbol& each : symbols_) {
      if (each.source == nullptr && !std::string_view(each.name).starts_with("_Z")) {
        global_c_names_->insert(each.name);
      }
    }
  }
  return global_c_names_->contains(name) ? "" : symbol.source;
}

uint64_t SymbolTable::next_start(uint64_t address) const {
  const auto next = std::ranges::upper_bound(symbols_, address, {}, &RawSymbol::address);
  return next == symbols_.end() ? UINT64_MAX : next->address;
}

const RawSymbol* SymbolTable::find(ElfAddress address) const {
  auto at = std::ranges::upper_bound(symbols_, raw(address), {}, &RawSymbol::address);
  const RawSymbol* best = nullptr;
  for (size_t passed = 0; at != symbols_.begin() && passed < kMaxEnclosingDistance;) {
    const RawSymbol& symbol = *--at;
    if (best != nullptr && symbol.address != best->address) {
      break;
    }
    if (raw(address) - symbol.address >= std::max<uint64_t>(symbol.size, 1)) {
      ++passed;
    } else if (best == nullptr || preference(symbol) < preference(*best)) {
      best = &symbol;
    }
  }
  return best;
}

}  // namespace phaseprof
