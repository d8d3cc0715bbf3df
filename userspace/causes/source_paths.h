#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "files/root_table.h"
#include "process/process_table.h"

namespace phaseprof {

// Turns a path as a compiler has it, such as "../include/a.h", into the real, absolute path within
// the compiler's root directory, so that one header has one name in every step. One thread owns it.
class SourcePaths {
 public:
  // `roots` must outlive this.
  explicit SourcePaths(RootTable& roots) : roots_(roots) {}

  // If the file has gone, its directory is resolved instead. A name such as "<stdin>" is left as it
  // is, and so is a relative path if the process's working directory is not known.
  void resolve(const Process& process, std::string& path);
  // Links may have changed since they were followed.
  void forget();

 private:
  RootTable& roots_;
  absl::flat_hash_map<RootKey, absl::flat_hash_map<std::string, std::string>> real_paths_;
  size_t bytes_ = 0;
};

}  // namespace phaseprof
