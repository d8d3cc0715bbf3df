#pragma once

#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/mutex.h"

namespace phaseprof {

// A queue from any number of threads to one consumer. It has no limit, so producers must bound what
// they push.
template <typename Item>
class Channel {
 public:
  // Adds an item without waking the consumer, which gets it at its next timeout.
  void push_quietly(Item item) {
    const Lock lock(mutex_);
    items_.push_back(std::move(item));
  }

  void push(Item item) {
    {
      const Lock lock(mutex_);
      items_.push_back(std::move(item));
      urgent_ = true;
    }
    changed_.notify_one();
  }

  void close() {
    {
      const Lock lock(mutex_);
      closed_ = true;
    }
    changed_.notify_one();
  }

  // Waits for a push(), the timeout or close(), and then replaces `into` with all the queued items.
  // Returns false once the channel is closed and empty.
  bool take(std::vector<Item>& into, Nanos timeout) {
    into.clear();
    const Lock lock(mutex_);
    if (timeout > Nanos()) {
      changed_.wait_for(mutex_, timeout, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
        return urgent_ || closed_;
      });
    }
    urgent_ = false;
    into.swap(items_);
    return !closed_ || !into.empty();
  }

 private:
  Mutex mutex_;
  Condition changed_;
  std::vector<Item> items_ ABSL_GUARDED_BY(mutex_);
  bool urgent_ ABSL_GUARDED_BY(mutex_) = false;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace phaseprof
