#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "analysis/recording/recording.h"
#include "base/fd.h"
#include "service/config.h"
#include "service/window_index.h"

namespace phaseprof {

// The service's token and windows. Only the owner may write them, and only its group also read.
// One thread at a time may change it.
class StateDirectory {
 public:
  // Makes it and its token if they are missing. Throws if another service is using it.
  explicit StateDirectory(std::string path);

  const std::string& token() const { return token_; }
  // Any thread may ask.
  size_t bytes() const { return bytes_; }

  // Leaves a recording and its folded stacks, each whole or not at all. The recording is read back
  // first, so one that `report` would refuse never appears. If the disk is full, the oldest windows
  // are deleted to make room. Returns what was read back, and throws if the window cannot be
  // written.
  Recording write_window(Nanos start, Rows rows);
  // How many windows have been deleted to make room since the last call.
  size_t take_evictions() { return std::exchange(evictions_, 0); }
  // The newest window stays, whatever its size.
  void prune(const Retention& retention, Nanos unix_time);

  // A hidden file exists from mark_recording() until mark_stopped(). While it does, this gives the
  // time at which the window in progress began. At a start, that means the last service was killed.
  std::optional<Nanos> unfinished_window() const;
  // Is called as each window begins.
  void mark_recording() const;
  void mark_stopped() const;

 private:
  // Deleting may not help, because something else takes the space or a snapshot holds it. This
  // limits what is deleted without a window being written in return.
  struct EvictionAllowance {
    Nanos granted{};  // Since the Unix epoch.
    int64_t bytes = 0;
    size_t windows_to_keep = 0;
  };

  Recording publish_window(Nanos start, Rows& rows) const;
  bool evict_oldest(Nanos start, size_t window_bytes, size_t count);

  std::string path_;
  WindowIndex windows_{path_};
  Fd lock_;
  std::string token_;
  std::atomic<size_t> bytes_ = 0;
  std::optional<EvictionAllowance> allowance_;
  size_t evictions_ = 0;
};

}  // namespace phaseprof
