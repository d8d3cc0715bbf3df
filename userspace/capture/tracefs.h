#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/fd.h"

namespace phaseprof {

// Defines uprobe events in tracefs. Any number of probes can share one event, and so one wait for
// the kernel when they are removed; as perf events of their own, each would wait about 100 ms.
class Tracefs {
 public:
  struct Probe {
    int file = -1;
    uint64_t offset = 0;
  };

  // Uses a mount of its own if there is none. Definitions outlive a crash, so it clears stale ones.
  Tracefs();

  // Returns the event's id for perf_event_open().
  uint64_t define(uint64_t number, std::span<const Probe> probes) const;
  void remove(uint64_t number) const;

 private:
  std::string path(std::string_view file) const;
  bool command(const std::string& line) const;

  Fd root_;
  std::string group_;
};

}  // namespace phaseprof
