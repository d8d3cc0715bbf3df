#pragma once

#include "base/clock.h"
#include "base/fd.h"
#include "cli/command.h"
#include "pipeline/pipeline.h"

namespace phaseprof {

// Decides when a recording ends. Meanwhile it forwards the signals that are sent to phaseprof to
// the command. Signals from the terminal reach the command anyway, as it is in our process group.
class Supervisor {
 public:
  struct Limits {
    std::optional<Nanos> duration;
    int pid = 0;  // With `-p`, the process whose exit ends the recording.
    // Is given the text of the progress line twice a second, and returns whether to go on. At the
    // end it is given an empty text.
    std::function<bool(const std::string&)> on_progress;
  };

  // Takes over the signals, so it must come before any thread. `command` may be null.
  explicit Supervisor(Command* command);

  // Waits for the recording to end. Returns the time of the target's last activity, or of the
  // request to stop.
  Nanos watch(Pipeline& pipeline, const Limits& limits);
  // Returns its exit status.
  int wait_for_command();
  // Reports a failure of ours, lets the command finish, and returns the status for such a failure.
  int fail_after_command(std::string_view failure);
  // Returns whether a descriptor is readable, or a signal has asked for the recording to end. It
  // returns early after any signal.
  bool wait(Nanos deadline, std::initializer_list<int> descriptors);

 private:
  bool handle_signal();
  Nanos wait_for_stragglers(Pipeline& pipeline, Nanos deadline);

  Command* command_;
  Fd signals_;
};

}  // namespace phaseprof
