// Busy intervals to rows, and back.
#pragma once

#include <algorithm>
#include <vector>

#include "model/build_rows.h"

namespace phaseprof {

// There must be at least one.
inline BusyRow to_busy_row(std::vector<Interval> intervals) {
  std::ranges::sort(intervals, std::greater(), &Interval::end);
  BusyRow row{intervals.front().end};
  Nanos last_end = row.until;
  for (const auto& [start, end] : intervals) {
    row.lengths.push_back((last_end - end).count());
    row.lengths.push_back((end - start).count());
    last_end = end;
  }
  return row;
}

// What lies before time 0 is cut off.
template <typename Visit>
void for_each_interval(const BusyRow& row, const Visit& visit) {
  const auto earlier = [](Nanos time, uint64_t by) {
    return time - Nanos(std::min<uint64_t>(by, time.count()));
  };
  Nanos end = row.until;
  for (size_t at = 0; at + 1 < row.lengths.size(); at += 2) {
    end = earlier(end, row.lengths[at]);
    visit(Interval{earlier(end, row.lengths[at + 1]), end});
  }
}

}  // namespace phaseprof
