#pragma once

#include <algorithm>
#include <iterator>

#include "model/events.h"

namespace phaseprof {

// Merges sources that are each only roughly in order.
class EventOrder {
 public:
  void add(std::unique_ptr<Event> event) {
    // It is still passed on, at the earliest time left: most late events do no harm.
    if (event->time < released_until_) {
      event->time = released_until_;
      ++late_;
    }
    waiting_.push_back(std::move(event));
  }

  // Those before `limit`, in time order.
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
