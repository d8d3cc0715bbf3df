// Decompresses the parts of ELF files that libelf cannot. For the sandbox only.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sandboxed/elf_file.h"

namespace phaseprof {

// Returns a section's contents, decompressed with zlib or zstd if need be. The result is empty if
// they are damaged or larger than `max_bytes`.
std::vector<uint8_t> plain_contents(const ElfFile& elf, const ElfFile::Section& section,
                                    size_t max_bytes);

// Fedora and RHEL keep the symbols of a stripped file in its section .gnu_debugdata, which is
// another ELF file, compressed with xz. Returns that file, if there is one.
std::optional<ElfFile> open_mini_debug_info(const ElfFile& elf);

// If the file's DWARF is compressed, this returns a file in memory with the sections that names
// need. libdw would decompress all the others too, and older versions of it cannot read zstd.
std::optional<ElfFile> open_compressed_dwarf(const ElfFile& elf);

}  // namespace phaseprof
