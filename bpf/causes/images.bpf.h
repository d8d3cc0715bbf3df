#pragma once

#include "reader.bpf.h"

// Fills the `images` of the CPU's cause_scratch from the mappings of that mm_struct.
int find_compiler_images(__u64 memory_address);
