#pragma once

#include <string>

#include "exporters/prometheus/metrics.h"
#include "service/log.h"
#include "service/state_directory.h"
#include "service/window.h"

namespace phaseprof {

// Puts finished windows into the state directory, and counts and logs each one that does not get
// there. One thread at a time may use it.
class WindowArchive {
 public:
  WindowArchive(StateDirectory& state, Metrics& metrics, const Log& log)
      : state_(state), metrics_(metrics), log_(log) {}

  // At the service's start: prunes, and accounts for a window that the last service left
  // unfinished.
  void open(const Retention& retention);
  // Between these two calls, a kill of the service is counted as a lost window at its next start.
  void begin_recording() const { state_.mark_recording(); }
  void end_recording() const { state_.mark_stopped(); }

  // Closes the window and writes it. Returns it as it was read back, or nothing if it could not
  // be written.
  std::optional<Recording> store(Window& window, const Retention& retention);
  // For the window in progress, when it will never be stored.
  void count_lost(std::string_view reason);

 private:
  void report_evictions();

  StateDirectory& state_;
  Metrics& metrics_;
  const Log& log_;
  bool is_failing_ = false;
  Nanos next_eviction_message_{};
  Nanos own_cpu_{};
};

}  // namespace phaseprof
