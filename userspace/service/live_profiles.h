#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>

#include "analysis/recording/merger.h"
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

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Request> requests_;
  bool is_stopped_ = false;
};

}  // namespace phaseprof
