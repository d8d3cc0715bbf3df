#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/error.h"
#include "base/fd.h"

namespace phaseprof {

// Defines uprobe events in tracefs. Any number of probes can share one event, and removing them
// then waits for the kernel only once. As separate perf events, each would wait about 100 ms.
class Tracefs {
 public:
  struct Event {
    std::string name;
    uint64_t id = 0;  // For perf_event_open().
  };

  // Mounts tracefs privately if it is not mounted. Definitions survive a crash, so this clears
  // stale ones. A process may have only one Tracefs at a time.
  Tracefs();

  // Why uprobe_events could not be opened, given the error number.
  static Error unreachable(int code);

  // A definition keeps the file's mount busy until it is removed.
  Event define(int file, std::span<const uint64_t> offsets);
  // The kernel refuses to remove an event that is in use, even if only by a process that is
  // exiting.
  void remove(std::string_view name) const;
  // Removes all our own that it can, and those of any phaseprof that has died.
  void remove_unused() const;

 private:
  std::string path(std::string_view file) const;
  bool command(const std::string& line) const;

  Fd root_;
  std::string prefix_;  // Of the group, whose name ends in the pid.
  uint64_t last_number_ = 0;
};

}  // namespace phaseprof
