#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/ids.h"
#include "unwind_tables/byte_source.h"

namespace phaseprof {

// A run of a file's bytes and the address that it has in the program.
struct Extent {
  uint64_t offset = 0;
  uint64_t address = 0;
  uint64_t size = 0;
};

// The little of an ELF file that unwinding needs. An extent that is absent has no size.
struct ElfLayout {
  bool is_64_bit = true;
  uint64_t file_size = 0;
  std::vector<Extent> segments;  // The loadable ones, executable first.
  Extent eh_frame_header;
  Extent eh_frame;
  Extent debug_frame;
  Extent go_table;
  Extent go_module;
  Extent text;
};

// Safe on any bytes, so it may run outside the sandbox. Empty unless the file is x86 ELF.
std::optional<ElfLayout> read_elf_layout(const ByteSource& file);

// Subtracting a load base is not enough: lld and mold shift each segment by a different amount.
std::optional<ElfAddress> to_address(const ElfLayout& layout, FileOffset offset);
std::optional<FileOffset> to_offset(const ElfLayout& layout, ElfAddress address);

// Up to `count` bytes of the program at `address`.
std::vector<uint8_t> read_program(const ByteSource& file, const ElfLayout& layout,
                                  ElfAddress address, size_t count);

}  // namespace phaseprof
