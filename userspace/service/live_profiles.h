#pragma once

#include <list>
#include <optional>

#include "analysis/recording/merger.h"
#include "base/mutex.h"
#include "service/window.h"

namespace phaseprof {

// Serves those who want the samples of the next so many seconds. It takes them from the windows as
// they fill, so a waiting client costs nothing and holds nothing up.
class LiveProfiles {
 public:
  static constexpr size_t kMaxWaiting = 4;

  // Waits for that long. Empty if too many are waiting, or the service stops or stalls meanwhile.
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
