#pragma once

#include <absl/container/flat_hash_map.h>
#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <functional>
#include <string>

#include "base/clock.h"

namespace phaseprof {

// The series whose labels come from profiled programs, and so have no natural bound. Past the cap,
// what would have been a new one goes to one whose labels are `other`, so totals stay right.
// One thread owns it.
class CappedSeries {
 public:
  using Labels = prometheus::Labels;
  template <typename Metric>
  using Family = prometheus::Family<Metric>;

  void configure(size_t cap, const std::vector<std::string>& owner_labels);
  size_t cap() const { return cap_; }
  size_t size() const { return size_; }
  uint64_t overflows() const { return overflows_; }

  prometheus::Counter& counter(Family<prometheus::Counter>& family, const Labels& labels);
  prometheus::Histogram& histogram(Family<prometheus::Histogram>& family, const Labels& labels,
                                   const std::vector<double>& buckets);

  // So that tools and owners of long ago leave room for today's.
  void remove_unused_since(Nanos time);

 private:
  struct Entry {
    void* metric = nullptr;
    size_t series = 0;
    Nanos last_used{};
    std::function<void()> remove;
  };

  template <typename Metric, typename... Arguments>
  Metric& find(Family<Metric>& family, Labels labels, size_t series, const Arguments&... arguments);

  absl::flat_hash_map<std::pair<const void*, Labels>, Entry> entries_;
  Labels other_owner_;
  size_t cap_ = 0;
  size_t size_ = 0;
  uint64_t overflows_ = 0;
};

}  // namespace phaseprof
