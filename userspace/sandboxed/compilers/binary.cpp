#include "sandboxed/compilers/binary.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

namespace phaseprof {

std::vector<std::optional<CompilerBinary::Symbol>> CompilerBinary::find(
    std::span<const std::string_view> names, bool also_local) const {
  absl::flat_hash_map<std::string_view, size_t> wanted;
  for (size_t at = 0; at < names.size(); ++at) {
    wanted.emplace(names[at], at);
  }
  std::vector<std::optional<Symbol>> found(names.size());
  for (const ElfFile::Section& section : elf_.sections()) {
    if (section.header.sh_type != SHT_DYNSYM &&
        (section.header.sh_type != SHT_SYMTAB || !also_local)) {
      continue;
    }
    Elf_Data* data = section.data();
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      const auto match = wanted.find(elf_.string_at(section.header.sh_link, symbol.st_name));
      if (match != wanted.end() && symbol.st_shndx != SHN_UNDEF) {
        found[match->second] = Symbol{symbol.st_value, symbol.st_size};
      }
    }
  }
  return found;
}

std::span<const uint8_t> CompilerBinary::bytes_at(uint64_t address, size_t limit) const {
  for (const ElfFile::Section& section : elf_.sections()) {
    const uint64_t offset = address - section.header.sh_addr;
    if ((section.header.sh_flags & SHF_ALLOC) != 0 && section.header.sh_type != SHT_NOBITS &&
        offset < section.header.sh_size) {
      std::span<const uint8_t> bytes = section.bytes();
      bytes = bytes.subspan(std::min<uint64_t>(offset, bytes.size()));
      return bytes.first(std::min(limit, bytes.size()));
    }
  }
  return {};
}

}  // namespace phaseprof
