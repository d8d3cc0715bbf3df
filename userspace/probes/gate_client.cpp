#include "probes/gate_client.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/tracefs.h"

namespace phaseprof {
namespace {

// A gate that is stuck is killed by its own timer long before this.
constexpr Nanos kTimeLimit = std::chrono::seconds(20);

bool becomes_readable(int descriptor, Nanos deadline) {
  pollfd source{descriptor, POLLIN, 0};
  return TEMP_FAILURE_RETRY(poll(&source, 1, milliseconds_until(deadline))) == 1;
}

}  // namespace

std::optional<std::string> GateClient::exchange(GateMessage request, std::span<const int> files) {
  is_dead_ = is_dead_ || !send_gate_message(gate_->socket(), std::move(request), files);
  while (!is_dead_) {
    std::optional<GateMessage> message = receive_gate_message(gate_->socket(), now() + kTimeLimit);
    is_dead_ = !message;
    if (message && message->kind == GateMessage::Kind::kDone) {
      return message->problem;
    }
    if (message) {
      news_.push_back(std::move(*message));
    }
  }
  return std::nullopt;
}

std::string GateClient::ask(GateMessage request, std::span<const int> files) {
  if (!gate_ && start_problem_.empty()) {
    gate_ = std::make_unique<HelperProcess>(kOwnProgram, std::vector<std::string>{kGateCommand},
                                            std::vector<std::string>());
    start_problem_ = exchange({GateMessage::Kind::kStart}, programs_.gate_parts()).value_or("");
  }
  if (!start_problem_.empty()) {
    gate_.reset();
    return start_problem_;
  }
  return exchange(std::move(request), files).value_or("");
}

std::vector<GateMessage> GateClient::take_news() {
  while (gate_ && !is_dead_ && becomes_readable(gate_->socket(), now())) {
    std::optional<GateMessage> message = receive_gate_message(gate_->socket(), now() + kTimeLimit);
    is_dead_ = !message;
    if (message) {
      news_.push_back(std::move(*message));
    }
  }
  return std::exchange(news_, {});
}

bool GateClient::check_for_death() {
  if (is_dead_) {
    gate_.reset();
    may_have_left_definitions_ = true;
  }
  return std::exchange(is_dead_, false);
}

void GateClient::stop() {
  if (gate_) {
    const Fd process(static_cast<int>(syscall(SYS_pidfd_open, gate_->pid(), 0)));
    shutdown(gate_->socket(), SHUT_WR);
    siginfo_t ending{};
    if (becomes_readable(process.get(), now() + kTimeLimit)) {
      waitid(P_PID, gate_->pid(), &ending, WEXITED | WNOWAIT);
    }
    may_have_left_definitions_ = may_have_left_definitions_ || ending.si_code != CLD_EXITED;
    gate_.reset();
  }
  try {
    if (std::exchange(may_have_left_definitions_, false)) {
      const Tracefs removes_stale_definitions;
    }
  } catch (const Error&) {
    return;  // They do no harm beyond keeping their mounts busy, and the next gate removes them.
  }
}

}  // namespace phaseprof
