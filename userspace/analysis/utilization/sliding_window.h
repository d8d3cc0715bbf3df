// A window that slides along a step function, tracking the area under it.
//
// As the window's start moves, the area changes linearly until either edge of the window reaches a
// step. So the start times divide into pieces, at most two for each step, and the areas at the two
// ends of a piece determine every area in between. For example, take levels 1, 0, 1 for two seconds
// each, and a window of one second:
//
//   start  0  1  2  3  4  5
//   area   1  1  0  0  1  1
//
// Those five pieces describe every possible window: the one that starts at 1.25 has area 0.75.
//
// Times are integer nanoseconds and areas are levels times nanoseconds, so both are exact.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "analysis/utilization/utilization_curve.h"

namespace phaseprof {

// A UtilizationSeries with its zero-length steps removed and its equal neighbours merged.
struct Steps {
  std::vector<int64_t> times;  // The start of each level, followed by the end of the series.
  std::vector<int32_t> levels;
  std::vector<int64_t> areas;  // The cumulative area from time 0 to each of `times`.
};

// The series must end after 0.
Steps steps_of(const UtilizationSeries& series);

// A range of start times over which the window's area changes linearly.
struct Piece {
  int64_t length = 0;
  int64_t first_area = 0;
  int64_t last_area = 0;
};

class SlidingWindow {
 public:
  // The window must lie within `steps`, and `steps` must outlive it.
  SlidingWindow(const Steps& steps, int64_t length, int64_t start);

  int64_t start() const { return start_; }
  int64_t length() const { return length_; }
  int64_t area() const { return area_; }

  // Slides to the next start at which an edge reaches a step, and returns the piece passed. The
  // window must not already be at the end of the series.
  Piece slide() {
    const int64_t left_meets = times_[left_ + 1];
    const int64_t right_meets = times_[right_ + 1] - length_;
    const int64_t slope = levels_[right_] - levels_[left_];
    int64_t next = left_meets;
    if (left_meets <= right_meets) {
      ++left_;
    } else {
      // This stops the compiler from replacing the branch with conditional moves, which would make
      // each iteration wait for the previous one's loads.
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
  size_t left_;  // The indexes of the steps under the window's two edges.
  size_t right_;
  int64_t length_;
  int64_t start_;
  int64_t area_;
};

}  // namespace phaseprof
