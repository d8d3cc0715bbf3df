#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "base/fd.h"
#include "model/ids.h"

namespace phaseprof {

class StallGuard;

// A profiled process's root directory and mount namespace. Holding them open lets its paths be
// resolved after it has exited.
struct Root {
  Fd directory;
  Fd mount_namespace;
  // Puts a deadline on opening files under this root. Without it they are opened directly.
  std::shared_ptr<StallGuard> guard;
};

// Where to look up the paths that a process refers to, and which user must be allowed to read them.
struct LookupContext {
  std::shared_ptr<const Root> root;  // Null if the process exited before its root was opened.
  uint32_t uid = 0;
  uint32_t gid = 0;
  int own_pid = 0;
};

// A fingerprint for detecting that a file's contents have changed.
struct ContentStamp {
  uint64_t size = 0;
  int64_t modify_time = 0;
  uint64_t head_hash = 0;  // Of the first page, where the headers and the build id are.

  bool operator==(const ContentStamp&) const = default;
};

// Where the code in a mapping comes from. Only `stale` ever changes, so threads share it freely.
struct CodeFile {
  enum class Kind : uint8_t {
    kElf,
    kMissing,    // A file that could not be opened in the version that was mapped.
    kGenerated,  // Anonymous memory, such as a JIT's.
    kKernel,
    kRuntime,  // The functions of a language, such as Python, whose frames come with their names.
  };

  FileId id{};
  Kind kind = Kind::kElf;
  std::string path;
  std::shared_ptr<const Fd> contents;
  ContentStamp stamp;
  // Any thread sets this when a failed read has left it with incomplete results for the file. Every
  // cache is keyed by `id`, so FileTable discards them all by giving the file a new CodeFile.
  std::shared_ptr<std::atomic<bool>> stale = std::make_shared<std::atomic<bool>>(false);

  bool is_stale() const { return stale->load(std::memory_order_relaxed); }
  void mark_stale() const { *stale = true; }
};

using CodeFilePtr = std::shared_ptr<const CodeFile>;

}  // namespace phaseprof
