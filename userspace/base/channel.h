#pragma once

#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/mutex.h"

namespace phaseprof {

// Hands items from any threads to one. Whoever pushes is responsible for bounding them.
template <typename Item>
class Channel {
 public:
  // For consumers that batch: the item waits for the consumer's next timeout.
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

  // Replaces `into` by all that has come, after a push(), the timeout or close(). Returns false
  // once the channel is closed and empty.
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
