// Both the BPF programs and userspace compile this file.
#pragma once

enum { PP_REGISTERS = 17 };  // How many a sample holds. They are in DWARF order.
