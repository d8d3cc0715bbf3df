#pragma once

namespace phaseprof {

// SQLite opens files by name, and a recording has none until it is complete. This file system takes
// a descriptor's number for a name. It has no locks, journals or other side files, and never closes
// the file.
const char* descriptor_vfs();

// Why this thread's last read or write through it failed.
int last_descriptor_vfs_error();

}  // namespace phaseprof
