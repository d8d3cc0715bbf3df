#include "service/window_archive.h"

#include <fmt/format.h>

#include "analysis/recording/window_folder.h"
#include "base/error.h"
#include "model/keys.h"
#include "service/own_usage.h"

namespace phaseprof {
namespace {

// On a disk that stays full, nearly every window takes the place of an old one.
constexpr Nanos kEvictionMessageInterval = std::chrono::hours(24);

}  // namespace

void WindowArchive::open(const Retention& retention) {
  state_.prune(retention, now(CLOCK_REALTIME));
  if (state_.unfinished_window()) {
    count_lost("the service was killed or crashed, or the host went down");
  }
}

void WindowArchive::count_lost(std::string_view reason) {
  const Nanos start = state_.unfinished_window().value_or(now(CLOCK_REALTIME));
  metrics_.count_window(WindowOutcome::kLost);
  log_(fmt::format("warning: the window that began at {} was lost, because {}", window_name(start),
                   reason));
}

std::optional<Recording> WindowArchive::store(Window& window, const Retention& retention) {
  const Nanos start = window.start();
  Rows rows = window.close();
  const Nanos cpu = own_usage().cpu;
  rows.counters.push_back(
      {counter::kOverheadCpuNs, std::max(cpu - std::exchange(own_cpu_, cpu), Nanos()).count()});
  state_.mark_recording();
  std::string failure;
  std::optional<Recording> stored;
  try {
    // After a failed write, also prune before writing, because that may free the space.
    if (is_failing_) {
      state_.prune(retention, now(CLOCK_REALTIME));
    }
    stored.emplace(state_.write_window(start, std::move(rows)));
    state_.prune(retention, now(CLOCK_REALTIME));
  } catch (const Error& error) {
    failure = error.what();
  }
  report_evictions();
  const bool has_failed = !failure.empty();
  metrics_.count_window(has_failed ? WindowOutcome::kFailed : WindowOutcome::kWritten);
  if (std::exchange(is_failing_, has_failed) != has_failed) {
    log_(has_failed ? "windows are being lost, but metrics go on: " + failure
                    : "windows are being written again");
  }
  return stored;
}

void WindowArchive::report_evictions() {
  const size_t count = state_.take_evictions();
  metrics_.count_evicted_windows(count);
  if (count > 0 && now() >= next_eviction_message_) {
    next_eviction_message_ = now() + kEvictionMessageInterval;
    log_(
        "warning: the disk is full, so the oldest windows are being deleted to make room; "
        "free some space, or lower keep_megabytes");
  }
}

}  // namespace phaseprof
