#pragma once

namespace phaseprof {

// Returns the name of an SQLite VFS that takes a descriptor's number as the file name. It is needed
// because a recording has no name until it is complete. The VFS has no locks, journals or other
// side files, and never closes the file.
const char* descriptor_vfs();

// Why this thread's last read or write through it failed.
int last_descriptor_vfs_error();

}  // namespace phaseprof
