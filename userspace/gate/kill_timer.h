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

  // Setting the timer takes a system call, so one that was set very recently is left as it is.
  void wind(Nanos time) {
    const Nanos deadline = now() + time;
    if (deadline < deadline_ || deadline - deadline_ > time / 16) {
      deadline_ = deadline;
      set(time);
    }
  }
  void stop() const { set({}); }

 private:
  void set(Nanos time) const {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
    const itimerspec setting{{}, {seconds.count(), (time - seconds).count()}};
    timer_settime(timer_, 0, &setting, nullptr);
  }

  timer_t timer_{};
  Nanos deadline_{};
};

}  // namespace phaseprof
