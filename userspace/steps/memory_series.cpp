#include "steps/memory_series.h"

#include <algorithm>
#include <cstdlib>

namespace phaseprof {
namespace {

constexpr Nanos kSlice = std::chrono::milliseconds(10);
constexpr int64_t kResolution = 100;

}  // namespace

void MemorySeries::add(const MemoryRow& row) {
  if (row.rss_bytes > peak_ || std::abs(row.rss_bytes - written_) > written_ / kResolution) {
    rows_.push_back(row);
    written_ = row.rss_bytes;
    peak_ = std::max(peak_, written_);
  }
}

void MemorySeries::flush() {
  if (highest_) {
    add(*highest_);
    add(latest_);
    highest_.reset();
  }
}

void MemorySeries::observe(Nanos time, int64_t rss_bytes) {
  if (highest_ && time - highest_->time > kSlice) {
    flush();
  }
  latest_ = {time, rss_bytes};
  highest_ = highest_.value_or(latest_);
  highest_->rss_bytes = std::max(highest_->rss_bytes, rss_bytes);
}

}  // namespace phaseprof
