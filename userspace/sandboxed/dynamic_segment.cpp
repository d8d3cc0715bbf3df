#include "sandboxed/dynamic_segment.h"

#include <algorithm>
#include <map>

#include "base/byte_reader.h"

namespace phaseprof {
namespace {

std::vector<GElf_Phdr> program_headers(Elf* elf) {
  std::vector<GElf_Phdr> segments;
  GElf_Phdr segment;
  for (int at = 0; gelf_getphdr(elf, at, &segment) != nullptr; ++at) {
    segments.push_back(segment);
  }
  return segments;
}

// Returns an offset that is past any file if nothing is loaded at the address.
uint64_t offset_in(const std::vector<GElf_Phdr>& segments, uint64_t address) {
  for (const GElf_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
      return address - segment.p_vaddr + segment.p_offset;
    }
  }
  return INT64_MAX;
}

// The GNU hash table does not state how many symbols there are. The last one ends the chain that
// starts at the highest bucket, and the end of a chain has its lowest bit set.
uint64_t count_gnu_hashed(ByteReader table, size_t word_bytes) {
  const auto [buckets, first_symbol, filter_words, shift] = table.read<std::array<uint32_t, 4>>();
  table.take(filter_words * word_bytes);
  uint64_t last = 0;
  for (uint32_t at = 0; at < buckets && table.ok(); ++at) {
    last = std::max<uint64_t>(last, table.read<uint32_t>());
  }
  if (last < first_symbol) {
    return 0;
  }
  table.take((last - first_symbol) * sizeof(uint32_t));
  while ((table.read<uint32_t>() & 1) == 0 && table.ok()) {
    ++last;
  }
  return table.ok() ? last + 1 : 0;
}

}  // namespace

std::vector<ElfFile::Section> sections_from_dynamic_segment(Elf* elf) {
  constexpr size_t kStringsIndex = 1;
  const std::vector<GElf_Phdr> segments = program_headers(elf);
  const auto dynamic = std::ranges::find(segments, uint32_t{PT_DYNAMIC}, &GElf_Phdr::p_type);
  size_t file_size = 0;
  const auto* file = reinterpret_cast<const uint8_t*>(elf_rawfile(elf, &file_size));
  if (dynamic == segments.end() || file == nullptr) {
    return {};
  }
  const auto section = [&](std::string_view name, size_t index, uint32_t type, Elf_Type entry_type,
                           uint64_t address, uint64_t size) {
    const auto offset = static_cast<int64_t>(offset_in(segments, address));
    return ElfFile::Section{.header = {.sh_type = type,
                                       .sh_flags = SHF_ALLOC,
                                       .sh_addr = address,
                                       .sh_size = size,
                                       .sh_link = kStringsIndex,
                                       .sh_entsize = gelf_fsize(elf, entry_type, 1, EV_CURRENT)},
                            .name = name,
                            .index = index,
                            .chunk = elf_getdata_rawchunk(elf, offset, size, entry_type)};
  };
  const ElfFile::Section entries =
      section(".dynamic", 2, SHT_DYNAMIC, ELF_T_DYN, dynamic->p_vaddr, dynamic->p_filesz);
  std::map<int64_t, uint64_t> values;
  GElf_Dyn entry;
  for (int at = 0; gelf_getdyn(entries.data(), at, &entry) != nullptr && entry.d_tag != DT_NULL;
       ++at) {
    values[entry.d_tag] = entry.d_un.d_val;
  }
  const bool has_plain_hash = values.contains(DT_HASH);
  ByteReader hash({file, file_size});
  hash.seek(offset_in(segments, values[has_plain_hash ? DT_HASH : DT_GNU_HASH]));
  const uint64_t count = has_plain_hash
                             ? hash.read<std::array<uint32_t, 2>>()[1]
                             : count_gnu_hashed(hash, gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT));
  return {section(".dynstr", kStringsIndex, SHT_STRTAB, ELF_T_BYTE, values[DT_STRTAB],
                  values[DT_STRSZ]),
          entries,
          section(".dynsym", 3, SHT_DYNSYM, ELF_T_SYM, values[DT_SYMTAB],
                  count * gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT))};
}

}  // namespace phaseprof
