#pragma once

#include <functional>

#include "base/fd.h"

namespace phaseprof {

// A fanotify group that holds up every open of the files that it guards, until we have seen it. An
// exec opens its program, so that is held too. No open is ever denied, and when the group is closed
// the kernel lets all of them go on.
class HeldOpens {
 public:
  struct Listeners {
    // Both get a descriptor of the file. `tid` is 0 for a thread outside our pid namespace.
    std::function<void(const Fd& file, int tid)> on_open;
    std::function<void(const Fd& file)> on_written;  // A writer has closed it.
  };

  // Throws if the kernel has no permission events.
  HeldOpens();

  // A guard does not keep the file's mount busy, and ends when the file is deleted or unmounted.
  // Throws if the kernel refuses.
  void guard(const Fd& file) const;
  // Returns false if it refuses.
  bool try_guard(const Fd& file) const;
  // Opens of the file are no longer held, but its writers are still reported as they close it.
  void watch_only_writes(const Fd& file) const;
  void stop_guarding(const Fd& file) const;

  int descriptor() const { return group_.get(); }
  // Handles the event that has waited longest. Returns false if there is none.
  bool handle_next(const Listeners& listeners) const;

 private:
  Fd group_;
  // If we are killed, this keeps opens waiting until the kernel has removed our breakpoints.
  Fd last_reference_;
};

}  // namespace phaseprof
