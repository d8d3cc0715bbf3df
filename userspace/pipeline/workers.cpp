#include "pipeline/workers.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

namespace phaseprof {
namespace {

constexpr int kUrgentNiceness = -15;

}  // namespace

std::jthread Workers::start(const char* name, Urgency urgency, std::function<void()> work) {
  return std::jthread([this, name, urgency, work = std::move(work)] {
    pthread_setname_np(pthread_self(), name);
    if (urgency == Urgency::kHigh) {
      setpriority(PRIO_PROCESS, gettid(), kUrgentNiceness);
    }
    try {
      work();
    } catch (...) {
      const Lock lock(mutex_);
      failure_ = failure_ ? failure_ : std::current_exception();
      failed_.signal();
    }
  });
}

bool Workers::has_failed() {
  const Lock lock(mutex_);
  return failure_ != nullptr;
}

void Workers::rethrow_failure() {
  const Lock lock(mutex_);
  if (failure_) {
    std::rethrow_exception(failure_);
  }
}

}  // namespace phaseprof
