#pragma once

#include <vector>

#include "sandboxed/elf_file.h"

namespace phaseprof {

// Makes up the sections .dynstr, .dynamic and .dynsym of a file that has no section headers, from
// its segment PT_DYNAMIC. For the sandbox only.
std::vector<ElfFile::Section> sections_from_dynamic_segment(Elf* elf);

}  // namespace phaseprof
