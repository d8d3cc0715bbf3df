#include "service/run_supervisor.h"

#include <fmt/format.h>
#include <poll.h>

#include <cstdlib>
#include <system_error>

#include "base/error.h"
#include "base/text.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

// A quarter of the range, so that months remain if a new pipeline cannot be started at once.
constexpr uint32_t kRenewalId = uint32_t{1} << 30;
// The ids of probes are in no row, so only the pipeline's age can bound them.
constexpr Nanos kRenewalAge = 24h * 30;
// A pipeline that fails again and again is restarted ever more slowly, but sooner than systemd's
// watchdog would act. One that has lasted for kStableTime ends such a series.
constexpr Nanos kFirstRestartDelay = 1s;
constexpr Nanos kLongestRestartDelay = 16s;
constexpr Nanos kStableTime = 1min;

uint32_t renewal_id() {
  constexpr const char* kVariable = "PHASEPROF_RENEWAL_ID";
  const char* text = secure_getenv(kVariable);
  const uint64_t id = text != nullptr ? parse_number(text).value_or(0) : kRenewalId;
  if (id < 1 || id > kRenewalId) {
    throw Error(fmt::format("{} is not a number from 1 to {}", kVariable, kRenewalId),
                "unset it, as it is only for tests");
  }
  return id;
}

}  // namespace

RunSupervisor::RunSupervisor(const RunOutputs& outputs)
    : outputs_(outputs), renewal_id_(renewal_id()) {}

void RunSupervisor::start(const RunOptions& options) {
  TargetWatch watch(options.cgroup);
  hand_over(options, watch);
  const bool is_same_path = watch_ && options.cgroup == options_.cgroup;
  options_ = options;
  watch_ = std::move(watch);
  if (!is_same_path) {
    is_target_present_ = true;
  }
  report_presence();
}

void RunSupervisor::hand_over(const RunOptions& options, TargetWatch& watch) {
  auto next = std::make_unique<PipelineRun>(options, watch.target(), outputs_);
  wait_for_retired();
  if (run_) {
    run_->pipeline().stop_following();
  }
  try {
    next->pipeline().start();
    // The cgroup may have been made again while the pipeline was being built.
    if (watch.refresh()) {
      next->pipeline().retarget(watch.target());
    }
  } catch (...) {
    retire(nullptr);
    throw;
  }
  retire(std::move(next));
  run_start_ = now();
  heartbeat_ = run_start_;
  probes_ = run_->pipeline().probes();
}

// Makes `next`, which may be null, the current run, and finishes the old one in the background.
void RunSupervisor::retire(std::unique_ptr<PipelineRun> next) {
  wait_for_retired();
  has_run_ = next != nullptr;
  probes_ = 0;
  retired_ = std::exchange(run_, std::move(next));
  const auto finish_old = [this, successor = run_.get()] {
    if (retired_) {
      retired_->finish();
    }
    if (successor != nullptr) {
      successor->release_batches();
    } else {
      outputs_.archive.end_recording();
    }
    retired_.reset();
  };
  try {
    retiring_ = std::jthread(finish_old);
  } catch (const std::system_error&) {
    finish_old();
  }
}

void RunSupervisor::wait_for_retired() {
  if (retiring_.joinable()) {
    retiring_.join();
  }
}

void RunSupervisor::finish() {
  if (run_) {
    run_->pipeline().stop_following();
  }
  retire(nullptr);
  wait_for_retired();
}

void RunSupervisor::report_presence() {
  const bool is_present = watch_->is_present();
  if (is_target_present_.exchange(is_present) != is_present) {
    outputs_.log(is_present ? target_text(options_.cgroup) + " exists now, and is being recorded"
                            : "warning: " + watch_->absence_text());
  }
}

void RunSupervisor::follow_target() {
  if (!watch_->refresh()) {
    return;
  }
  if (run_) {
    try {
      run_->pipeline().retarget(watch_->target());
    } catch (const Error& error) {
      outputs_.log(std::string("warning: recording failed: ") + error.what());
      on_failure();
    }
  }
  if (is_target_present_ && watch_->is_present()) {
    outputs_.log(target_text(options_.cgroup) + " was made again, and is being recorded");
  }
  report_presence();
}

void RunSupervisor::delay_next_restart() {
  next_restart_ = now() + restart_delay_;
  restart_delay_ = std::clamp(2 * restart_delay_, kFirstRestartDelay, kLongestRestartDelay);
}

// A pipeline with a dead thread only piles up work, so it goes without waiting for a successor.
void RunSupervisor::on_failure() {
  outputs_.metrics.count_restart(RestartReason::kFailure);
  restart_delay_ = now() - run_start_ >= kStableTime ? Nanos() : restart_delay_;
  delay_next_restart();
  retire(nullptr);
}

void RunSupervisor::restart() {
  const bool is_renewal = run_ != nullptr;
  // A failed pipeline may hold the very descriptors or memory that ran out.
  wait_for_retired();
  try {
    hand_over(options_, *watch_);
  } catch (const std::exception& error) {
    if (std::exchange(restart_problem_, error.what()) != error.what()) {
      outputs_.log("warning: recording cannot be started afresh, and will be tried again: " +
                   restart_problem_);
    }
    delay_next_restart();
    return;
  }
  restart_problem_.clear();
  if (is_renewal) {
    outputs_.metrics.count_restart(RestartReason::kRenewal);
  }
  outputs_.log(is_renewal ? "recording was started afresh, so that its ids cannot run out"
                          : "recording has started again");
  report_presence();
}

void RunSupervisor::wait_and_tend(const Fd& other, Nanos timeout) {
  const Nanos deadline = run_ ? now() + timeout : std::min(now() + timeout, next_restart_);
  std::array<pollfd, 3> sources = {
      {{other.get(), POLLIN, 0},
       {watch_->descriptor(), POLLIN, 0},
       {run_ ? run_->pipeline().failure_descriptor() : -1, POLLIN, 0}}};
  poll(sources.data(), sources.size(), milliseconds_until(deadline));
  if (sources[2].revents != 0) {
    on_failure();
  }
  follow_target();
  const bool is_due =
      !run_ || run_->highest_id() >= renewal_id_ || now() - run_start_ >= kRenewalAge;
  if (is_due && now() >= next_restart_) {
    restart();
  }
  if (run_) {
    heartbeat_ = std::max(run_start_, run_->last_batch_time());
    probes_ = run_->pipeline().probes();
  }
}

}  // namespace phaseprof
