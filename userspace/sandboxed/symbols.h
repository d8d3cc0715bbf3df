// Function symbols of ELF files. For the sandbox only.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <optional>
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
  const char* source = nullptr;  // The name of a local symbol's source file, if it is known.
};

// Reads .symtab and .dynsym, or only .dynsym if `exported_only` is set.
void append_function_symbols(const ElfFile& elf, std::vector<RawSymbol>& symbols,
                             bool exported_only = false);
// Reads the symbols in code that lack a type or a size, as those of hand-written assembly often do.
// A missing size is given as the distance to the end of the section.
void append_labels(const ElfFile& elf, std::vector<RawSymbol>& labels);
void append_stub_symbols(const ElfFile& elf, std::vector<RawSymbol>& symbols);

class SymbolTable {
 public:
  explicit SymbolTable(std::vector<RawSymbol> symbols);

  // Returns the symbol that contains `address`, choosing the most familiar name among aliases. A
  // symbol with no size covers only its first byte.
  const RawSymbol* find(ElfAddress address) const;
  // The address of the first symbol after `address`, or UINT64_MAX if there is none.
  uint64_t next_start(uint64_t address) const;
  // The source file of a static C function, or an empty string for any other.
  std::string_view source_of(const RawSymbol& symbol);

 private:
  std::vector<RawSymbol> symbols_;
  std::optional<absl::flat_hash_set<std::string_view>> global_c_names_;
};

}  // namespace phaseprof
