#pragma once

#include <algorithm>
#include <iterator>

#include "model/events.h"

namespace phaseprof {

// Puts events from several sources into time order.
//
// Events arrive through the BPF ring buffers and through one perf buffer for each CPU. No source is
// strictly ordered, because a CPU reads the clock before it submits its record. Later stages need
// the true order: a sample can be unwound only after the mmap record of its code has been applied.
//
// So the caller adds all that it has read, and releases only the events that are older than a
// safety margin. With a margin of 10:
//
//   at time 100: add(95), add(80), add(88), release(90)  gives 80, 88
//   at time 110: add(92), add(85), release(100)          gives 88, 92, 95
//
// Event 85 arrived after 88 had been released. It is counted as late, and its time becomes 88, so
// the output never goes back in time.
class EventOrder {
 public:
  void add(std::unique_ptr<Event> event) {
    // A late event is kept, with the time of the last released event. Most late events do no harm.
    if (event->time < released_until_) {
      event->time = released_until_;
      ++late_;
    }
    waiting_.push_back(std::move(event));
  }

  // Removes and returns the events before `limit`, in time order.
  Events release(Nanos limit) {
    const auto time_of = [](const std::unique_ptr<Event>& event) { return event->time; };
    std::ranges::stable_sort(waiting_, {}, time_of);
    const auto end = std::ranges::lower_bound(waiting_, limit, {}, time_of);
    Events ready(std::make_move_iterator(waiting_.begin()), std::make_move_iterator(end));
    waiting_.erase(waiting_.begin(), end);
    if (!ready.empty()) {
      released_until_ = ready.back()->time;
    }
    return ready;
  }

  uint64_t late() const { return late_; }

 private:
  Events waiting_;
  Nanos released_until_{};
  uint64_t late_ = 0;
};

}  // namespace phaseprof
