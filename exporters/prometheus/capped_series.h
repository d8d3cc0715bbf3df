#pragma once

#include <absl/container/flat_hash_map.h>
#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <functional>
#include <optional>
#include <string>

#include "base/clock.h"
#include "exporters/prometheus/tool_ranking.h"

namespace phaseprof {

// Limits the number of series whose labels come from profiled programs, and so have no natural
// bound. When there is no room for a new series, its update goes to a series with `other` in its
// labels, so totals stay right. ToolRanking says how much room each tool has. It is not
// thread-safe.
class CappedSeries {
 public:
  using Labels = prometheus::Labels;
  template <typename Metric>
  using Family = prometheus::Family<Metric>;

  explicit CappedSeries(const ToolRanking& ranking) : ranking_(ranking) {}

  void configure(size_t cap, const std::vector<std::string>& owner_labels);
  size_t cap() const { return cap_; }
  size_t size() const { return size_; }
  uint64_t overflows() const { return overflows_; }

  prometheus::Counter& counter(Family<prometheus::Counter>& family, const Labels& labels);
  prometheus::Histogram& histogram(Family<prometheus::Histogram>& family, const Labels& labels,
                                   const std::vector<double>& buckets);

  // Removes idle series, so that tools and owners that are no longer in use make room for new ones.
  void remove_unused_since(Nanos time);

 private:
  struct Entry {
    void* metric = nullptr;
    size_t series = 0;
    // The tool and owner labels that it is charged to, if its tool is rationed.
    std::optional<Labels> account;
    Nanos last_used{};
    std::function<void()> remove;
  };
  using Key = std::pair<const void*, Labels>;  // A family, and the labels within it.

  // Replaces as few of the key's labels with `other` as needed for the series to exist already or
  // to fit. If the series is rationed, returns its account: its tool and owner labels.
  std::optional<Labels> fit(Key& key, size_t series);
  Labels account_of(Labels labels) const;
  size_t series_of(const Labels& account) const;
  void set_series_of(const Labels& account, size_t series);
  Labels with_other_owner(Labels labels) const;

  template <typename Metric, typename... Arguments>
  Metric& find(Family<Metric>& family, Labels labels, size_t series, const Arguments&... arguments);

  const ToolRanking& ranking_;
  absl::flat_hash_map<Key, Entry> entries_;
  Labels other_owner_;
  size_t cap_ = 0;
  size_t size_ = 0;
  absl::flat_hash_map<Labels, size_t> accounts_;  // The number of series in each account.
  size_t rationed_size_ = 0;                      // The total charge of all accounts.
  uint64_t overflows_ = 0;
};

}  // namespace phaseprof
