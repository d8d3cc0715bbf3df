#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/fd.h"
#include "model/ids.h"

namespace phaseprof {

// Keeps a target's view of the file system alive, so that its paths resolve after it has gone.
struct Root {
  Fd directory;
  Fd mount_namespace;
};

// Where to look for the files that a process points to, and who must be allowed to read them.
struct Viewpoint {
  std::shared_ptr<const Root> root;  // Null if the process was gone too soon.
  uint32_t uid = 0;
  uint32_t gid = 0;
  int own_pid = 0;
};

// Tells whether a file's contents are what they were.
struct ContentStamp {
  uint64_t size = 0;
  int64_t modify_time = 0;
  uint64_t head_hash = 0;  // Of the first page, where the headers and the build id are.

  bool operator==(const ContentStamp&) const = default;
};

// Where the code in a mapping comes from. It never changes, so threads share it freely.
struct CodeFile {
  enum class Kind : uint8_t {
    kElf,
    kMissing,    // A file that could not be opened in the version that was mapped.
    kGenerated,  // Anonymous memory, such as a JIT's.
    kKernel,
  };

  FileId id{};
  Kind kind = Kind::kElf;
  std::string path;
  std::shared_ptr<const Fd> contents;
  ContentStamp stamp;
};

using CodeFilePtr = std::shared_ptr<const CodeFile>;

}  // namespace phaseprof
