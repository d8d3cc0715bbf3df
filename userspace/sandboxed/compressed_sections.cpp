#include "sandboxed/compressed_sections.h"

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "base/byte_reader.h"

namespace phaseprof {
namespace {

constexpr uint32_t kZstdCompression = 2;  // ELFCOMPRESS_ZSTD, which older headers lack.
constexpr size_t kMaxMiniDebugInfoBytes = size_t{128} << 20;
// Under half of the sandbox's heap, as libdw needs room for its own tables too.
constexpr size_t kMaxDwarfBytes = size_t{768} << 20;

// Returns no value unless the section is compressed.
std::optional<Elf64_Chdr> compression_of(const ElfFile& elf, const ElfFile::Section& section) {
  if ((section.header.sh_flags & SHF_COMPRESSED) == 0 ||
      gelf_getclass(elf.handle()) != ELFCLASS64) {
    return std::nullopt;
  }
  return ByteReader(section.bytes()).read<Elf64_Chdr>();
}

std::vector<uint8_t> decompress_xz(std::span<const uint8_t> packed) {
  // The format does not state the size at its start, so the buffer grows until it is enough.
  for (size_t size = 8 * packed.size() + 1; size <= kMaxMiniDebugInfoBytes; size *= 2) {
    std::vector<uint8_t> plain(size);
    uint64_t memory_limit = kMaxMiniDebugInfoBytes;
    size_t read = 0;
    size_t written = 0;
    const lzma_ret result =
        lzma_stream_buffer_decode(&memory_limit, 0, nullptr, packed.data(), &read, packed.size(),
                                  plain.data(), &written, plain.size());
    if (result != LZMA_BUF_ERROR) {
      plain.resize(result == LZMA_OK ? written : 0);
      return plain;
    }
  }
  return {};
}

// Appends at an aligned offset, and returns that offset.
size_t append_aligned(std::vector<uint8_t>& image, std::span<const std::byte> bytes) {
  const size_t offset = (image.size() + 7) & ~size_t{7};
  image.resize(offset + bytes.size());
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(image.data()) + offset);
  return offset;
}

// Locations of variables, macros and indexes are large, and naming an address needs none of them.
bool is_needed_for_names(const ElfFile::Section& section) {
  constexpr std::array<std::string_view, 9> kNeeded = {
      ".debug_info",        ".debug_abbrev", ".debug_line",   ".debug_line_str", ".debug_str",
      ".debug_str_offsets", ".debug_addr",   ".debug_ranges", ".debug_rnglists"};
  return std::ranges::count(kNeeded, section.name) != 0;
}

// Appends nothing if the contents are damaged, or larger than `max_bytes`.
void append_plain_contents(const ElfFile& elf, const ElfFile::Section& section, size_t max_bytes,
                           std::vector<uint8_t>& to) {
  ByteReader reader(section.bytes());
  const std::optional<Elf64_Chdr> header = compression_of(elf, section);
  reader.take(header ? sizeof(*header) : 0);
  const std::span<const uint8_t> stored = reader.rest();
  if ((header ? header->ch_size : stored.size()) > max_bytes) {
    return;
  }
  if (!header) {
    to.insert(to.end(), stored.begin(), stored.end());
    return;
  }
  const size_t start = to.size();
  to.resize(start + header->ch_size);
  const std::span<uint8_t> plain = std::span(to).subspan(start);
  uLongf size = plain.size();
  if (header->ch_type == kZstdCompression) {
    size = ZSTD_decompress(plain.data(), plain.size(), stored.data(), stored.size());
  } else if (uncompress(plain.data(), &size, stored.data(), stored.size()) != Z_OK) {
    size = 0;
  }
  to.resize(size == plain.size() ? to.size() : start);
}

}  // namespace

std::vector<uint8_t> plain_contents(const ElfFile& elf, const ElfFile::Section& section,
                                    size_t max_bytes) {
  std::vector<uint8_t> plain;
  append_plain_contents(elf, section, max_bytes, plain);
  return plain;
}

std::optional<ElfFile> open_mini_debug_info(const ElfFile& elf) {
  const ElfFile::Section* section = elf.find(".gnu_debugdata");
  return section != nullptr ? std::optional(ElfFile(decompress_xz(section->bytes())))
                            : std::nullopt;
}

std::optional<ElfFile> open_compressed_dwarf(const ElfFile& elf) {
  bool is_compressed = false;
  size_t total = 0;
  for (const ElfFile::Section& section : elf.sections()) {
    if (is_needed_for_names(section)) {
      const std::optional<Elf64_Chdr> header = compression_of(elf, section);
      is_compressed = is_compressed || header;
      total += std::min(header ? header->ch_size : section.header.sh_size, kMaxDwarfBytes + 1);
    }
  }
  Elf64_Ehdr header{};
  if (!is_compressed || total > kMaxDwarfBytes || gelf_getehdr(elf.handle(), &header) == nullptr) {
    return std::nullopt;
  }
  std::vector<uint8_t> image(sizeof(header));
  image.reserve(total + (size_t{1} << 16));
  std::vector<Elf64_Shdr> headers(1);
  std::string names(1, '\0');
  // Makes a section of the image's bytes from `offset` on.
  const auto add = [&](std::string_view name, uint32_t type, size_t offset) {
    headers.push_back({.sh_name = static_cast<uint32_t>(names.size()),
                       .sh_type = type,
                       .sh_offset = offset,
                       .sh_size = image.size() - offset,
                       .sh_addralign = 1});
    names.append(name).push_back('\0');
  };
  for (const ElfFile::Section& section : elf.sections()) {
    if (is_needed_for_names(section)) {
      const size_t offset = append_aligned(image, {});
      append_plain_contents(elf, section, total, image);
      add(section.name, SHT_PROGBITS, offset);
    }
  }
  names.push_back('\0');
  add("", SHT_STRTAB, append_aligned(image, std::as_bytes(std::span(names))));
  headers.back().sh_name = 0;
  header.e_phoff = header.e_phnum = 0;
  header.e_shoff = append_aligned(image, std::as_bytes(std::span(headers)));
  header.e_shnum = headers.size();
  header.e_shstrndx = headers.size() - 1;
  std::memcpy(image.data(), &header, sizeof(header));
  return ElfFile(std::move(image));
}

}  // namespace phaseprof
