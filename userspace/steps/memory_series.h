#pragma once

#include <optional>
#include <vector>

#include "model/build_rows.h"

namespace phaseprof {

// Downsamples readings of the profiled processes' total RSS to rows, without losing any peak.
class MemorySeries {
 public:
  explicit MemorySeries(std::vector<MemoryRow>& rows) : rows_(rows) {}

  void observe(Nanos time, int64_t rss_bytes);
  // Writes the readings that are still buffered.
  void flush();
  // Repeats the latest reading, so that a new window starts with a row.
  void repeat(Nanos time) { rows_.push_back({time, latest_.rss_bytes}); }

 private:
  void add(const MemoryRow& row);

  std::vector<MemoryRow>& rows_;
  // The highest reading in the current time slice, stamped with the slice's start.
  std::optional<MemoryRow> highest_;
  MemoryRow latest_;
  int64_t written_ = 0;
  int64_t peak_ = 0;
};

}  // namespace phaseprof
