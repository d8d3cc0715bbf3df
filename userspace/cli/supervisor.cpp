#include "cli/supervisor.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/exit_status.h"
#include "base/signals.h"
#include "cli/messages.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

constexpr Nanos kProgressInterval = 500ms;
constexpr Nanos kLongestWait = 1h;
// Processes that outlive the target are followed while they keep working, as mold's child does, but
// only up to a limit, because a compile server never exits.
constexpr Nanos kStragglerPoll = 10ms;
constexpr Nanos kStragglerIdleTime = 300ms;
constexpr Nanos kStragglerLimit = 5s;

constexpr std::array kEndingSignals = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
constexpr std::array kStoppingSignals = {SIGTSTP, SIGTTIN, SIGTTOU};
constexpr std::array kPassedSignals = {SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGCONT};

bool is_among(const auto& signals, int signal) {
  return std::ranges::count(signals, signal) != 0;
}

std::string progress_text(const Pipeline& pipeline) {
  const pp_counters counters = pipeline.counters();
  const uint64_t lost = counters.samples_lost + counters.events_lost + counters.markers_lost;
  return fmt::format("  [phaseprof {:.0f} s, {} samples{}]",
                     to_seconds(now() - pipeline.start_time()), counters.samples_taken,
                     lost > 0 ? fmt::format(", {} lost", lost) : "");
}

}  // namespace

Supervisor::Supervisor(Command* command) : command_(command) {
  std::vector<int> heard = {SIGCHLD};
  heard.insert(heard.end(), kEndingSignals.begin(), kEndingSignals.end());
  heard.insert(heard.end(), kStoppingSignals.begin(), kStoppingSignals.end());
  heard.insert(heard.end(), kPassedSignals.begin(), kPassedSignals.end());
  // Under nohup, SIGHUP must stay ignored. A blocked signal would be queued even so.
  if (struct sigaction action{};
      sigaction(SIGHUP, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
    std::erase(heard, SIGHUP);
  }
  // With SIGPIPE and SIGXFSZ blocked, the write fails with an error instead.
  signals_ = take_over_signals(heard, {SIGPIPE, SIGXFSZ});
}

bool Supervisor::handle_signal() {
  signalfd_siginfo received{};
  if (read(signals_.get(), &received, sizeof(received)) != sizeof(received)) {
    return false;
  }
  const auto signal = static_cast<int>(received.ssi_signo);
  const bool is_running = command_ != nullptr && !command_->status();
  // A terminal's hang-up goes to the leader of its session alone.
  const bool is_for_us_alone = received.ssi_code != SI_KERNEL || signal == SIGALRM ||
                               (signal == SIGHUP && getsid(0) == getpid());
  if (is_running && is_for_us_alone && signal != SIGCHLD &&
      std::cmp_not_equal(received.ssi_pid, command_->pid())) {
    kill(command_->pid(), signal);
  }
  if (is_among(kStoppingSignals, signal)) {
    let_signal_act(signal);
  }
  return !is_running && is_among(kEndingSignals, signal);
}

bool Supervisor::wait(Nanos deadline, std::initializer_list<int> descriptors) {
  std::vector<pollfd> sources = {{signals_.get(), POLLIN, 0}};
  for (const int descriptor : descriptors) {
    sources.push_back({descriptor, POLLIN, 0});
  }
  poll(sources.data(), sources.size(),
       milliseconds_until(std::min(deadline, now() + kLongestWait)));
  return handle_signal() || std::any_of(sources.begin() + 1, sources.end(),
                                        [](const pollfd& each) { return each.revents != 0; });
}

Nanos Supervisor::wait_for_stragglers(Pipeline& pipeline, Nanos deadline) {
  Nanos last_busy = now();
  deadline = std::min(deadline, last_busy + kStragglerLimit);
  pp_counters counters = pipeline.counters();
  // A process counts as live until its last context switch, a moment after it can be waited for.
  for (Nanos pause = 1ms;
       counters.live_processes > 0 && now() < std::min(deadline, last_busy + kStragglerIdleTime);
       pause = kStragglerPoll) {
    if (wait(now() + pause, {pipeline.failure_descriptor()})) {
      break;
    }
    const pp_counters before = std::exchange(counters, pipeline.counters());
    if (counters.samples_taken != before.samples_taken ||
        counters.live_processes != before.live_processes) {
      last_busy = now();
    }
  }
  return last_busy;
}

Nanos Supervisor::watch(Pipeline& pipeline, const Limits& limits) {
  const Nanos deadline = limits.duration ? pipeline.start_time() + *limits.duration : Nanos::max();
  const Fd process(limits.pid != 0 ? static_cast<int>(syscall(SYS_pidfd_open, limits.pid, 0)) : -1);
  const auto has_ended = [&] {
    pollfd ended{process.get(), POLLIN, 0};
    return command_ != nullptr ? command_->status().has_value()
                               : limits.pid != 0 && (!process || poll(&ended, 1, 0) == 1);
  };
  Nanos next_progress = limits.on_progress ? now() + kProgressInterval : Nanos::max();
  while (!has_ended() && now() < deadline &&
         !wait(std::min(deadline, next_progress), {pipeline.failure_descriptor(), process.get()})) {
    if (now() >= next_progress) {
      next_progress = now() + kProgressInterval;
      if (!limits.on_progress(progress_text(pipeline))) {
        break;
      }
    }
  }
  if (limits.on_progress) {
    limits.on_progress("");
  }
  return has_ended() ? wait_for_stragglers(pipeline, deadline) : now();
}

int Supervisor::wait_for_command() {
  while (true) {
    if (const std::optional<int> status = command_->status()) {
      return *status;
    }
    wait(Nanos::max(), {});
  }
}

int Supervisor::fail_after_command(std::string_view failure) {
  say(failure);
  say(fmt::format("the command was not disturbed, and exited with status {}", wait_for_command()));
  return kStatusOwnFailure;
}

}  // namespace phaseprof
