#pragma once

#include <string>

namespace phaseprof {

// SQLite opens files by name, and a recording has none until it is complete. This file system takes
// a descriptor instead. It has no locks, journals or other side files, and never closes the file.
const char* descriptor_vfs();
std::string descriptor_vfs_path(int descriptor);

// Why this thread's last read or write through it failed.
int last_descriptor_vfs_error();

}  // namespace phaseprof
