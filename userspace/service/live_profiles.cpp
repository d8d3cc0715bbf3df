#include "service/live_profiles.h"

#include "model/keys.h"

namespace phaseprof {
namespace {

// Names may be slow to come, while a very large binary is read.
constexpr Nanos kLongestDelay = std::chrono::seconds(45);

// Only the samples are limited to the requested time. The usage of programs and phases covers the
// whole window.
Recording part_of(const Window& window, Nanos since, Nanos until) {
  Rows rows = window.contents();
  SampleGrouper samples;
  for (const SampleRow& sample : std::exchange(rows.samples, {})) {
    if (const Nanos time = window.start() + sample.time; since <= time && time < until) {
      samples.add(sample);
    }
  }
  for (auto& [name, value] : rows.counters) {
    value = name == counter::kStartUnixNs ? since.count()
            : name == counter::kWallNs    ? (until - since).count()
                                          : value;
  }
  return {std::move(rows), samples.take()};
}

}  // namespace

std::optional<Recording> LiveProfiles::wait_for(Nanos duration) {
  Lock lock(mutex_);
  if (requests_.size() >= kMaxWaiting) {
    return std::nullopt;
  }
  const Nanos since = now(CLOCK_REALTIME);
  const auto request = requests_.insert(requests_.end(), {since, since + duration});
  changed_.wait_for(mutex_, duration + kLongestDelay, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return request->is_complete || is_stopped_;
  });
  Request taken = std::move(*request);
  requests_.erase(request);
  lock.unlock();
  return taken.is_complete ? std::optional(taken.merger.finish()) : std::nullopt;
}

void LiveProfiles::stop() {
  const Lock lock(mutex_);
  is_stopped_ = true;
  changed_.notify_all();
}

void LiveProfiles::offer(const Window& window, bool is_closing) {
  const Lock lock(mutex_);
  for (Request& request : requests_) {
    const bool is_over = window.end() >= request.until;
    if (!request.is_complete && (is_over || is_closing)) {
      request.merger.add(part_of(window, request.since, request.until));
      request.is_complete = is_over;
      changed_.notify_all();
    }
  }
}

}  // namespace phaseprof
