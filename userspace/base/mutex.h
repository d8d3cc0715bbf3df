// A mutex, a lock and a condition variable that clang's -Wthread-safety understands. Mark the data
// that a mutex protects with ABSL_GUARDED_BY(mutex_), and scripts/lint then rejects any use of it
// without the lock. The standard library's types carry no such annotations.
#pragma once

#include <absl/base/thread_annotations.h>

#include <condition_variable>
#include <mutex>

#include "base/clock.h"

namespace phaseprof {

class ABSL_LOCKABLE Mutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

 private:
  friend class Condition;

  std::mutex mutex_;
};

// Holds a mutex until the end of the scope, except between unlock() and lock().
class ABSL_SCOPED_LOCKABLE Lock {
 public:
  explicit Lock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : lock_(mutex) {}
  ~Lock() ABSL_UNLOCK_FUNCTION() {}  // NOLINT(modernize-use-equals-default): it has an attribute.

  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { lock_.lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { lock_.unlock(); }

 private:
  std::unique_lock<Mutex> lock_;
};

class Condition {
 public:
  void notify_one() { variable_.notify_one(); }
  void notify_all() { variable_.notify_all(); }

  // Waits until `is_ready()`, which is called with the mutex held, or until the time is up. Returns
  // the last result of `is_ready()`.
  template <typename IsReady>
  bool wait_for(Mutex& mutex, Nanos timeout, const IsReady& is_ready)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    const bool result = variable_.wait_for(lock, timeout, is_ready);
    lock.release();
    return result;
  }

 private:
  std::condition_variable variable_;
};

}  // namespace phaseprof
