// Function symbols of ELF files. For the sandbox only.
#pragma once

#include <string_view>
#include <vector>

#include "model/ids.h"
#include "sandboxed/elf_file.h"

namespace phaseprof {

// Its name points into the file's mapping.
struct RawSymbol {
  uint64_t address = 0;
  uint64_t size = 0;
  const char* name = nullptr;
  bool is_local = false;
  bool is_stub = false;      // A PLT entry for `name`.
  bool is_resolver = false;  // Only chooses an implementation of `name`.
};

// From .symtab and .dynsym, or from the latter alone.
void append_function_symbols(const ElfFile& elf, std::vector<RawSymbol>& symbols,
                             bool exported_only = false);
void append_stub_symbols(const ElfFile& elf, std::vector<RawSymbol>& symbols);

class SymbolTable {
 public:
  explicit SymbolTable(std::vector<RawSymbol> symbols);

  // The best-known name of the function that holds the address. An address past a symbol's size is
  // not in it, so a symbol with no size is found only from its first byte.
  const RawSymbol* find(ElfAddress address) const;

 private:
  std::vector<RawSymbol> symbols_;
};

}  // namespace phaseprof
