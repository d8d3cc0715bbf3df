#include "unwind_tables/elf_layout.h"

#include <elf.h>

#include <string_view>

#include "base/byte_reader.h"
#include "model/machine.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxSegments = 256;
constexpr size_t kMaxSectionNameBytes = size_t{1} << 20;

template <typename Entry>
std::vector<Entry> read_table(const ByteSource& file, uint64_t offset, size_t count) {
  const std::vector<uint8_t> bytes = file.read(offset, count * sizeof(Entry));
  ByteReader reader(bytes);
  std::vector<Entry> entries(bytes.size() / sizeof(Entry));
  for (Entry& entry : entries) {
    entry = reader.read<Entry>();
  }
  return entries;
}

// Clamps an extent to the file's real size, so that a false size in a header cannot cause a huge
// allocation.
Extent within_file(const ElfLayout& layout, Extent extent) {
  const uint64_t room = layout.file_size - std::min(extent.offset, layout.file_size);
  extent.size = std::min(extent.size, room);
  return extent;
}

template <typename Header, typename Segment>
void read_segments(const ByteSource& file, const Header& header, ElfLayout& layout) {
  const size_t count = std::min<size_t>(header.e_phnum, kMaxSegments);
  for (const Segment& segment : read_table<Segment>(file, header.e_phoff, count)) {
    const Extent extent =
        within_file(layout, {segment.p_offset, segment.p_vaddr, segment.p_filesz});
    if (segment.p_type == PT_LOAD) {
      const bool executable = (segment.p_flags & PF_X) != 0;
      layout.segments.insert(executable ? layout.segments.begin() : layout.segments.end(), extent);
    } else if (segment.p_type == PT_GNU_EH_FRAME) {
      layout.eh_frame_header = extent;
    }
  }
}

Extent* extent_for_section(ElfLayout& layout, std::string_view name) {
  if (name == ".eh_frame") {
    return &layout.eh_frame;
  }
  if (name == ".debug_frame") {
    return &layout.debug_frame;
  }
  if (name == ".gopclntab" || name == ".data.rel.ro.gopclntab") {
    return &layout.go_table;
  }
  if (name == ".go.module") {
    return &layout.go_module;
  }
  return name == ".text" ? &layout.text : nullptr;
}

void read_sections(const ByteSource& file, const Elf64_Ehdr& header, ElfLayout& layout) {
  const auto sections = read_table<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
  if (header.e_shstrndx >= sections.size()) {
    return;
  }
  const Elf64_Shdr& strings = sections[header.e_shstrndx];
  std::vector<uint8_t> names =
      file.read(strings.sh_offset, std::min<size_t>(strings.sh_size, kMaxSectionNameBytes));
  names.push_back(0);
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_name >= names.size() || section.sh_type == SHT_NOBITS ||
        (section.sh_flags & SHF_COMPRESSED) != 0) {
      continue;
    }
    const auto* name = reinterpret_cast<const char*>(&names[section.sh_name]);
    if (Extent* extent = extent_for_section(layout, {name, strnlen(name, 32)})) {
      *extent = within_file(layout, {section.sh_offset, section.sh_addr, section.sh_size});
    }
  }
}

}  // namespace

std::optional<ElfLayout> read_elf_layout(const ByteSource& file) {
  const std::vector<uint8_t> bytes = file.read(0, sizeof(Elf64_Ehdr));
  const auto header = ByteReader(bytes).read<Elf64_Ehdr>();
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      (header.e_machine != kElfMachine && header.e_machine != kElfMachine32)) {
    return std::nullopt;
  }
  ElfLayout layout;
  layout.file_size = file.size();
  layout.is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
  if (layout.is_64_bit) {
    read_segments<Elf64_Ehdr, Elf64_Phdr>(file, header, layout);
    read_sections(file, header, layout);
  } else {
    read_segments<Elf32_Ehdr, Elf32_Phdr>(file, ByteReader(bytes).read<Elf32_Ehdr>(), layout);
  }
  return layout;
}

std::optional<ElfAddress> to_address(const ElfLayout& layout, FileOffset offset) {
  for (const Extent& segment : layout.segments) {
    if (raw(offset) - segment.offset < segment.size) {
      return ElfAddress{raw(offset) - segment.offset + segment.address};
    }
  }
  return std::nullopt;
}

std::optional<FileOffset> to_offset(const ElfLayout& layout, ElfAddress address) {
  for (const Extent& segment : layout.segments) {
    if (raw(address) - segment.address < segment.size) {
      return FileOffset{raw(address) - segment.address + segment.offset};
    }
  }
  return std::nullopt;
}

std::vector<uint8_t> read_program(const ByteSource& file, const ElfLayout& layout,
                                  ElfAddress address, size_t count) {
  const std::optional<FileOffset> offset = to_offset(layout, address);
  return offset ? file.read(raw(*offset), count) : std::vector<uint8_t>();
}

}  // namespace phaseprof
