#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <string>

#include "model/events.h"

namespace phaseprof {

// Mirrors BPF's cache of the paths that it has sent, which is one for the whole host.
//
// BPF sends a path's text only with the first open through it. The service gives each build a
// PathTable of its own, which may be younger than that open, so this puts the text back in.
class SentPaths {
 public:
  // For each use that came with a path.
  void remember(const FileAccess& use);
  // For an open that came without one. It is empty if it is not known.
  std::string path_of(const FileAccess& open) const;

 private:
  struct Sent {
    uint64_t name = 0;
    std::string path;
  };

  absl::flat_hash_map<uint64_t, Sent> slots_;
  // Another CPU may have been about to use a name when it was evicted.
  std::deque<Sent> evicted_;
};

}  // namespace phaseprof
