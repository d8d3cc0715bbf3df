// Both the BPF programs and userspace compile this file.
#pragma once

enum { PP_REGISTERS = 33 };  // How many a sample holds. They are in DWARF order.
