#include "exporters/prometheus/capped_series.h"

namespace phaseprof {
namespace {

// Kept for the series that take the overflow.
constexpr size_t kReservedSeries = 150;

// Categories and outcomes are few, and ours.
prometheus::Labels overflow_labels(const prometheus::Labels& labels) {
  prometheus::Labels others;
  for (const auto& [name, value] : labels) {
    if (name == "category" || name == "outcome") {
      others[name] = value;
    } else if (name == "tool" || name == "phase" || name == "preset" || name == "marker" ||
               name == "kind" || name == "cache") {
      others[name] = "other";
    }
  }
  return others;
}

}  // namespace

void CappedSeries::configure(size_t cap, const std::vector<std::string>& owner_labels) {
  cap_ = cap;
  other_owner_.clear();
  for (const std::string& label : owner_labels) {
    other_owner_[label] = "other";
  }
}

template <typename Metric, typename... Arguments>
Metric& CappedSeries::find(Family<Metric>& family, Labels labels, size_t series,
                           const Arguments&... arguments) {
  std::pair<const void*, Labels> key = {&family, std::move(labels)};
  if (size_ + series + kReservedSeries > cap_ && !entries_.contains(key)) {
    key.second = overflow_labels(key.second);
    key.second.insert(other_owner_.begin(), other_owner_.end());
    ++overflows_;
  }
  Entry& entry = entries_[key];
  if (entry.metric == nullptr) {
    Metric* metric = &family.Add(key.second, arguments...);
    entry = {metric, series, {}, [&family, metric] { family.Remove(metric); }};
    size_ += series;
  }
  entry.last_used = now(CLOCK_MONOTONIC_COARSE);
  return *static_cast<Metric*>(entry.metric);
}

prometheus::Counter& CappedSeries::counter(Family<prometheus::Counter>& family,
                                           const Labels& labels) {
  return find(family, labels, 1);
}

prometheus::Histogram& CappedSeries::histogram(Family<prometheus::Histogram>& family,
                                               const Labels& labels,
                                               const std::vector<double>& buckets) {
  // Beside its buckets it has +Inf, a sum and a count.
  return find(family, labels, buckets.size() + 3, buckets);
}

void CappedSeries::remove_unused_since(Nanos time) {
  absl::erase_if(entries_, [&](const auto& each) {
    const Entry& entry = each.second;
    if (entry.last_used < time) {
      entry.remove();
      size_ -= entry.series;
    }
    return entry.last_used < time;
  });
}

}  // namespace phaseprof
