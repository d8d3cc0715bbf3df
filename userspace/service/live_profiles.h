#pragma once

#include <list>
#include <optional>

#include "analysis/recording/merger.h"
#include "base/mutex.h"
#include "service/window.h"

namespace phaseprof {

// Serves requests for the samples of the next N seconds. It takes them from the windows as they
// fill, so a waiting client costs nothing and delays nothing.
class LiveProfiles {
 public:
  static constexpr size_t kMaxWaiting = 4;

  // Waits for `duration`, and returns its samples. Returns no value if too many requests are
  // waiting, or if the service stops or stalls meanwhile.
  std::optional<Recording> wait_for(Nanos duration);
  void stop();

  // To be called after each batch. With `is_closing`, the window will not be offered again.
  void offer(const Window& window, bool is_closing);

 private:
  struct Request {
    Nanos since{};  // Both since the Unix epoch.
    Nanos until{};
    Merger merger;
    bool is_complete = false;
  };

  Mutex mutex_;
  Condition changed_;
  std::list<Request> requests_ ABSL_GUARDED_BY(mutex_);
  bool is_stopped_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace phaseprof
