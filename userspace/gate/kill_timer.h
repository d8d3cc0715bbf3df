#pragma once

#include <cerrno>
#include <csignal>
#include <ctime>

#include "base/clock.h"
#include "base/error.h"

namespace phaseprof {

// A watchdog: the kernel kills this process unless wind() is called again in time. SIGKILL also
// ends a process that has been stopped, or frozen with its v2 cgroup.
class KillTimer {
 public:
  KillTimer() {
    sigevent expiry{};
    expiry.sigev_notify = SIGEV_SIGNAL;
    expiry.sigev_signo = SIGKILL;
    if (timer_create(CLOCK_MONOTONIC, &expiry, &timer_) != 0) {
      throw system_error("cannot create a timer", errno);
    }
  }
  KillTimer(const KillTimer&) = delete;
  KillTimer& operator=(const KillTimer&) = delete;
  ~KillTimer() { timer_delete(timer_); }

  void wind(Nanos time) const {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
    const itimerspec setting{{}, {seconds.count(), (time - seconds).count()}};
    timer_settime(timer_, 0, &setting, nullptr);
  }
  void stop() const { wind({}); }

 private:
  timer_t timer_{};
};

}  // namespace phaseprof
