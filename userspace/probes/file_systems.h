#pragma once

#include "base/fd.h"

namespace phaseprof {

enum class FileSystem : uint8_t {
  kLocal,
  kOverlay,
  // Its files can change without being opened on this host, or opening one can hang, as on NFS and
  // FUSE. So can any file system that is not known to be local. Its files are never probed.
  kOther,
};

FileSystem file_system_of(const Fd& file);

}  // namespace phaseprof
