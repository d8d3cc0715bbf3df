#pragma once

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>

#include "base/error.h"

namespace phaseprof {

// While it is on, it sends the thread that made it a harmless signal every few milliseconds.
//
// A client can attach a descriptor to a packet. We never accept it, but we may drop the last
// reference to it. If it is a TCP socket with SO_LINGER, the kernel then makes us wait for as long
// as the client likes, and only a signal ends that wait.
class Interrupter {
 public:
  Interrupter() {
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) {};
    action.sa_flags = SA_RESTART;
    sigaction(SIGRTMIN, &action, nullptr);
    sigaddset(&action.sa_mask, SIGRTMIN);
    pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, nullptr);
    sigevent expiry{};
    expiry.sigev_notify = SIGEV_THREAD_ID;
    expiry.sigev_signo = SIGRTMIN;
    expiry._sigev_un._tid = gettid();
    if (timer_create(CLOCK_MONOTONIC, &expiry, &timer_) != 0) {
      throw system_error("cannot create a timer", errno);
    }
  }
  Interrupter(const Interrupter&) = delete;
  Interrupter& operator=(const Interrupter&) = delete;
  ~Interrupter() { timer_delete(timer_); }

  void turn(bool is_on) const {
    constexpr long kIntervalNs = 5'000'000;
    const timespec interval{0, is_on ? kIntervalNs : 0};
    const itimerspec setting{interval, interval};
    timer_settime(timer_, 0, &setting, nullptr);
  }

 private:
  timer_t timer_{};
};

}  // namespace phaseprof
