#include "base/signals.h"

#include <sys/signalfd.h>

#include <cerrno>
#include <csignal>

#include "base/error.h"

namespace phaseprof {
namespace {

sigset_t block(const std::vector<int>& signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) {
    sigaddset(&set, signal);
  }
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return set;
}

}  // namespace

Fd take_over_signals(const std::vector<int>& heard, const std::vector<int>& unheard) {
  block(unheard);
  const sigset_t set = block(heard);
  Fd signals(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals) {
    throw system_error("cannot listen for signals", errno);
  }
  return signals;
}

void let_signal_act(int signal) {
  const sigset_t only = block({signal});
  static_cast<void>(raise(signal));
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  block({signal});
}

}  // namespace phaseprof
