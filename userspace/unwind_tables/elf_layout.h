#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/ids.h"
#include "unwind_tables/byte_source.h"

namespace phaseprof {

// A range of a file's bytes, and the virtual address that it is loaded at.
struct Extent {
  uint64_t offset = 0;
  uint64_t address = 0;
  uint64_t size = 0;
};

// The parts of an ELF file that unwinding needs. A part that the file lacks has size 0.
struct ElfLayout {
  bool is_64_bit = true;
  uint64_t file_size = 0;
  std::vector<Extent> segments;  // The loadable segments, with the executable ones first.
  Extent eh_frame_header;
  Extent eh_frame;
  Extent debug_frame;
  Extent go_table;
  Extent go_module;
  Extent text;
};

// Returns no value unless the file is ELF for this machine. It is safe on untrusted files, so it
// may run outside the sandbox.
std::optional<ElfLayout> read_elf_layout(const ByteSource& file);

// These convert between file offsets and ELF addresses. One offset for the whole file would not do,
// because lld and mold shift each segment by a different amount.
std::optional<ElfAddress> to_address(const ElfLayout& layout, FileOffset offset);
std::optional<FileOffset> to_offset(const ElfLayout& layout, ElfAddress address);

// Reads up to `count` bytes from the segment that is loaded at `address`.
std::vector<uint8_t> read_program(const ByteSource& file, const ElfLayout& layout,
                                  ElfAddress address, size_t count);

}  // namespace phaseprof
