// Function symbols of ELF files. For the sandbox only.
#pragma once

#include <string_view>
#include <vector>

#include "model/ids.h"
#include "sandboxed/elf_file.h"

namespace phaseprof {

// A symbol table entry. `name` points into the file's mapping.
struct RawSymbol {
  uint64_t address = 0;
  uint64_t size = 0;
  const char* name = nullptr;
  bool is_local = false;
  bool is_stub = false;      // A PLT entry for `name`.
  bool is_resolver = false;  // An IFUNC resolver, which only chooses an implementation of `name`.
};

// Reads .symtab and .dynsym, or only .dynsym if `exported_only` is set.
void append_function_symbols(const ElfFile& elf, std::vector<RawSymbol>& symbols,
                             bool exported_only = false);
void append_stub_symbols(const ElfFile& elf, std::vector<RawSymbol>& symbols);

class SymbolTable {
 public:
  explicit SymbolTable(std::vector<RawSymbol> symbols);

  // Returns the symbol that contains `address`, choosing the most familiar name among aliases. A
  // symbol with no size covers only its first byte.
  const RawSymbol* find(ElfAddress address) const;

 private:
  std::vector<RawSymbol> symbols_;
};

}  // namespace phaseprof
