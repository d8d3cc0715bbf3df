#pragma once

#include <optional>
#include <vector>

#include "model/build_rows.h"

namespace phaseprof {

// Thins the readings of the target's summed RSS out to rows, and loses no peak in doing so.
class MemorySeries {
 public:
  explicit MemorySeries(std::vector<MemoryRow>& rows) : rows_(rows) {}

  void observe(Nanos time, int64_t rss_bytes);
  // Gives all that is held back.
  void flush();
  // So that a window starts with a row.
  void repeat(Nanos time) { rows_.push_back({time, latest_.rss_bytes}); }

 private:
  void add(const MemoryRow& row);

  std::vector<MemoryRow>& rows_;
  std::optional<MemoryRow> highest_;  // In the slice of time that is open, with its start.
  MemoryRow latest_;
  int64_t written_ = 0;
  int64_t peak_ = 0;
};

}  // namespace phaseprof
