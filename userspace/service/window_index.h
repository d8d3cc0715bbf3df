#pragma once

#include <map>
#include <string>

#include "base/clock.h"

namespace phaseprof {

// The windows in the state directory, with their sizes. A week of them is 20,000 files, and looking
// at each one every minute would cost an idle service more than all its other work. So the
// directory is listed only when someone else has changed it, and once an hour in case a change was
// missed.
class WindowIndex {
 public:
  explicit WindowIndex(std::string directory) : directory_(std::move(directory)) {}

  // Call this before each change to the directory.
  void refresh();
  // Call this once the window's files are in place.
  void add(Nanos start);
  // Deletes the oldest window's files, and returns how many bytes that freed.
  uint64_t remove_oldest();

  size_t size() const { return bytes_by_start_.size(); }
  uint64_t bytes() const { return bytes_; }
  // There must be a window.
  Nanos oldest() const { return bytes_by_start_.begin()->first; }

 private:
  Nanos change_time() const;

  std::string directory_;
  std::map<Nanos, uint64_t> bytes_by_start_;
  uint64_t bytes_ = 0;
  Nanos known_change_{};
  Nanos next_listing_{};
};

}  // namespace phaseprof
