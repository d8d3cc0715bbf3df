#pragma once

#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

#include "base/clock.h"

namespace phaseprof {

// Hands items from any threads to one. Whoever pushes is responsible for bounding them.
template <typename Item>
class Channel {
 public:
  // For consumers that batch: the item waits for the consumer's next timeout.
  void push_quietly(Item item) {
    const std::scoped_lock lock(mutex_);
    items_.push_back(std::move(item));
  }

  void push(Item item) {
    {
      const std::scoped_lock lock(mutex_);
      items_.push_back(std::move(item));
      urgent_ = true;
    }
    changed_.notify_one();
  }

  void close() {
    {
      const std::scoped_lock lock(mutex_);
      closed_ = true;
    }
    changed_.notify_one();
  }

  // Replaces `into` by all that has come, after a push(), the timeout or close(). Returns false
  // once the channel is closed and empty.
  bool take(std::vector<Item>& into, Nanos timeout) {
    into.clear();
    std::unique_lock lock(mutex_);
    if (timeout > Nanos()) {
      changed_.wait_for(lock, timeout, [this] { return urgent_ || closed_; });
    }
    urgent_ = false;
    into.swap(items_);
    return !closed_ || !into.empty();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Item> items_;
  bool urgent_ = false;
  bool closed_ = false;
};

}  // namespace phaseprof
