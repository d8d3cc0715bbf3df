#include "exporters/prometheus/capped_series.h"

namespace phaseprof {
namespace {

// Reserved for the `other` series, which receive the overflow.
constexpr size_t kReservedSeries = 150;
// Owners and phase names are unbounded too. Past the first share of the limit, a build tool's new
// series lose their owner labels. Past the second they also lose their phase, so the tool's own
// name is the last to go.
constexpr double kShareWithOwners = 0.85;
constexpr double kShareWithPhases = 0.95;
// How many series a tool with no phases ends up with. Its first series is charged for all of them,
// so that a tool never has its CPU time under its own name and its runs under `other`.
constexpr size_t kSeriesOfOneTool = 40;

size_t cost_of(size_t series) {
  return series == 0 ? 0 : std::max(series, kSeriesOfOneTool);
}

// Keeps the category and outcome labels, whose few values are fixed by phaseprof.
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

CappedSeries::Labels CappedSeries::with_other_owner(Labels labels) const {
  for (const auto& [name, value] : other_owner_) {
    labels[name] = value;
  }
  return labels;
}

CappedSeries::Labels CappedSeries::account_of(Labels labels) const {
  std::erase_if(labels, [this](const auto& label) {
    return label.first != "tool" && !other_owner_.contains(label.first);
  });
  return labels;
}

size_t CappedSeries::series_of(const Labels& account) const {
  const auto found = accounts_.find(account);
  return found == accounts_.end() ? 0 : found->second;
}

void CappedSeries::set_series_of(const Labels& account, size_t series) {
  rationed_size_ -= cost_of(std::exchange(accounts_[account], series));
  rationed_size_ += cost_of(series);
  if (series == 0) {
    accounts_.erase(account);
  }
}

std::optional<CappedSeries::Labels> CappedSeries::fit(Key& key, size_t series) {
  const auto is_within = [this](size_t size, double share) {
    return static_cast<double>(size) <=
           static_cast<double>(cap_ - std::min(cap_, kReservedSeries)) * share;
  };
  const auto fits = [&](double share) {
    return entries_.contains(key) || is_within(size_ + series, share);
  };
  Labels& labels = key.second;
  if (const std::optional<double> ration = ranking_.share_for(labels.at("tool"))) {
    Labels account = account_of(labels);
    const size_t held = series_of(account);
    const size_t cost = cost_of(held + series) - cost_of(held);
    if (cost == 0 ? fits(1) : fits(kShareWithOwners) && is_within(rationed_size_ + cost, *ration)) {
      return account;
    }
    ++overflows_;
  } else {
    if (fits(kShareWithOwners)) {
      return std::nullopt;
    }
    ++overflows_;
    labels = with_other_owner(std::move(labels));
    if (!fits(kShareWithPhases) && labels.contains("phase")) {
      labels["phase"] = "other";
    }
    if (fits(1)) {
      return std::nullopt;
    }
  }
  labels = with_other_owner(overflow_labels(labels));
  return std::nullopt;
}

template <typename Metric, typename... Arguments>
Metric& CappedSeries::find(Family<Metric>& family, Labels labels, size_t series,
                           const Arguments&... arguments) {
  Key key = {&family, std::move(labels)};
  const std::optional<Labels> account = entries_.contains(key) ? std::nullopt : fit(key, series);
  Entry& entry = entries_[key];
  if (entry.metric == nullptr) {
    Metric* metric = &family.Add(key.second, arguments...);
    entry = {metric, series, account, {}, [&family, metric] { family.Remove(metric); }};
    size_ += series;
    if (account) {
      set_series_of(*account, series_of(*account) + series);
    }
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
      if (entry.account) {
        set_series_of(*entry.account, series_of(*entry.account) - entry.series);
      }
    }
    return entry.last_used < time;
  });
}

}  // namespace phaseprof
