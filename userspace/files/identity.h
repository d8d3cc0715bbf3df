// Tells which file an open descriptor is, and whether it is the one that the kernel reported.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "base/fd.h"
#include "process/address_space.h"

namespace phaseprof {

// Where a file lies. The kernel knows this without asking a FUSE daemon or an NFS server.
struct FilePlace {
  uint64_t device = 0;  // As stat() reports it, in the form of kernel_device().
  uint64_t mount = 0;
  uint64_t inode = 0;
};

FilePlace place_of(int descriptor);

// The path by which a file was opened, for messages. It does not ask the file system either.
std::string name_of(int descriptor);

// A running process's working directory, within its own root. Empty if the process has gone.
std::string working_directory_of(int pid);

struct FileIdentity {
  struct stat status {};               // All zeros if there is no file.
  std::optional<uint32_t> generation;  // Not every file system reports one.
};

// Returns no value if the file did not answer in time.
std::optional<FileIdentity> try_identify(const Fd& file);

// `is_mapped_now` says that the file was reached through a process that has it, and not by a path.
bool is_version(const FileIdentity& file, const FileVersion& version, bool is_mapped_now);
bool is_mapped_file(const FileIdentity& file, const MappedFile& mapped, bool is_mapped_now);

bool was_written_before(const struct stat& status, Nanos monotonic_time);

}  // namespace phaseprof
