#pragma once

#include <exception>
#include <functional>
#include <thread>

#include "base/fd.h"
#include "base/mutex.h"

namespace phaseprof {

// Starts threads, and keeps the first failure of any of them.
class Workers {
 public:
  enum class Urgency : uint8_t {
    kNormal,
    kHigh,  // Runs at a higher priority than the build, because data is lost if it falls behind.
  };

  std::jthread start(const char* name, Urgency urgency, std::function<void()> work);

  // Becomes readable, and stays so, once one has failed.
  int failure_descriptor() const { return failed_.descriptor(); }
  bool has_failed();
  void rethrow_failure();

 private:
  Mutex mutex_;
  std::exception_ptr failure_ ABSL_GUARDED_BY(mutex_);
  Wakeup failed_;
};

}  // namespace phaseprof
