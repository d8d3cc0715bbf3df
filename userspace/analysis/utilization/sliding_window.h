// A window that slides along a step function.
//
// The area under the window is linear in the window's start until either edge meets a step. So the
// start times fall into pieces, at most two for each step, and the ends of the pieces tell all.
// With levels 1, 0, 1 for two seconds each and a window of one second:
//
//   start  0  1  2  3  4  5
//   area   1  1  0  0  1  1
//
// Times are in nanoseconds and areas in levels times nanoseconds, so both are exact.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "analysis/utilization/utilization_curve.h"

namespace phaseprof {

// A series without its empty and repeated steps.
struct Steps {
  std::vector<int64_t> times;  // One more than the levels: the last is the end.
  std::vector<int32_t> levels;
  std::vector<int64_t> areas;  // From time 0 to each of the times.
};

// The series must end after 0.
Steps steps_of(const UtilizationSeries& series);

// Start times over which the area is linear.
struct Piece {
  int64_t length = 0;
  int64_t first_area = 0;
  int64_t last_area = 0;
};

class SlidingWindow {
 public:
  // The window must lie within the steps, which must outlive it.
  SlidingWindow(const Steps& steps, int64_t length, int64_t start);

  int64_t start() const { return start_; }
  int64_t length() const { return length_; }
  int64_t area() const { return area_; }

  // Moves on until an edge meets a step. The window must not be at the end already.
  Piece slide() {
    const int64_t left_meets = times_[left_ + 1];
    const int64_t right_meets = times_[right_ + 1] - length_;
    const int64_t slope = levels_[right_] - levels_[left_];
    int64_t next = left_meets;
    if (left_meets <= right_meets) {
      ++left_;
    } else {
      // This keeps the branch, without which each turn would wait for the loads of the last.
      __asm__ volatile("");
      next = right_meets;
      ++right_;
    }
    const Piece piece{next - start_, area_, area_ + slope * (next - start_)};
    start_ = next;
    area_ = piece.last_area;
    return piece;
  }

 private:
  const int64_t* times_;
  const int32_t* levels_;
  size_t left_;  // The steps that the edges are on.
  size_t right_;
  int64_t length_;
  int64_t start_;
  int64_t area_;
};

}  // namespace phaseprof
