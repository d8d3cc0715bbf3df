#include "sandboxed/describe.h"

#include <elfutils/libdwelf.h>
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "model/machine.h"
#include "sandboxed/compressed_sections.h"
#include "sandboxed/elf_file.h"
#include "unwind_tables/elf_layout.h"
#include "unwind_tables/go_table.h"

namespace phaseprof {
namespace {

std::string to_hex(std::span<const uint8_t> bytes) {
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::string text_until_zero(std::span<const uint8_t> bytes) {
  return {bytes.begin(), std::ranges::find(bytes, 0)};
}

void read_links(const ElfFile& elf, Description& description) {
  const void* id = nullptr;
  const ssize_t id_bytes = dwelf_elf_gnu_build_id(elf.handle(), &id);
  if (id_bytes > 0) {
    description.build_id = to_hex({static_cast<const uint8_t*>(id), static_cast<size_t>(id_bytes)});
  }
  if (const char* link = dwelf_elf_gnu_debuglink(elf.handle(), &description.debug_link_checksum)) {
    description.debug_link = link;
  }
  if (const ElfFile::Section* section = elf.find(".gnu_debugaltlink")) {
    description.shared_dwarf_path = text_until_zero(section->bytes());
    ByteReader reader(section->bytes());
    reader.take(description.shared_dwarf_path.size() + 1);
    description.shared_dwarf_id = to_hex(reader.rest());
  }
}

void read_dependencies(const ElfFile& elf, Description& description) {
  const ElfFile::Section* section = elf.find(".dynamic");
  GElf_Dyn entry;
  for (int i = 0; section != nullptr && gelf_getdyn(section->data(), i, &entry) != nullptr; ++i) {
    if (entry.d_tag == DT_NEEDED) {
      description.needed_libraries.emplace_back(
          elf.string_at(section->header.sh_link, entry.d_un.d_val));
    } else if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) {
      description.library_path = elf.string_at(section->header.sh_link, entry.d_un.d_val);
    }
  }
}

// Reads the notes that phaseprof.h emits, each with a nop's address and a name. The linker may keep
// the note of code that it discarded, so a note counts only if there is a nop at its address.
void read_header_sites(int descriptor, const ElfFile& elf, const ElfLayout& layout,
                       Description& description) {
  const ElfFile::Section* section = elf.find(".note.phaseprof");
  if (section == nullptr) {
    return;
  }
  GElf_Nhdr note;
  size_t owner = 0;
  size_t body = 0;
  for (size_t at = 0; (at = gelf_getnote(section->data(), at, &note, &owner, &body)) != 0;) {
    ByteReader reader(section->bytes().subspan(body, note.n_descsz));
    const ElfAddress address{reader.read<uint64_t>()};
    const std::optional<FileOffset> offset = to_offset(layout, address);
    const auto kind = static_cast<HeaderSite::Kind>(note.n_type);
    if (offset && kind >= HeaderSite::Kind::kMark && kind <= HeaderSite::Kind::kEndScope &&
        std::ranges::equal(read_bytes(descriptor, raw(*offset), kNop.size()), kNop)) {
      description.header_sites.push_back({kind, *offset, text_until_zero(reader.rest())});
    }
  }
}

}  // namespace

Description describe(int descriptor) {
  Description description;
  const std::optional<ElfLayout> layout = read_elf_layout(descriptor);
  if (!layout) {
    return description;
  }
  const ElfFile elf(descriptor);
  description.is_elf = true;
  description.is_64_bit = layout->is_64_bit;
  description.is_go = GoTable::open(descriptor, *layout).has_value();
  description.has_dwarf = elf.has_dwarf();
  description.has_symtab = elf.find(".symtab") != nullptr;
  read_links(elf, description);
  read_dependencies(elf, description);
  read_header_sites(descriptor, elf, *layout, description);
  return description;
}

std::vector<uint8_t> read_debug_frame(int descriptor) {
  constexpr size_t kMaxBytes = size_t{16} << 20;
  const ElfFile elf(descriptor);
  const ElfFile::Section* section = elf.find(".debug_frame");
  return section != nullptr ? plain_contents(elf, *section, kMaxBytes) : std::vector<uint8_t>();
}

uint32_t debug_link_checksum(int descriptor) {
  std::vector<uint8_t> chunk(size_t{1} << 18);
  uLong checksum = 0;
  for (uint64_t offset = 0, count = 1; count > 0; offset += count) {
    count = read_at(descriptor, offset, chunk);
    checksum = crc32(checksum, chunk.data(), count);
  }
  return checksum;
}

}  // namespace phaseprof
