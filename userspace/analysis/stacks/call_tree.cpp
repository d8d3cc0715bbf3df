#include "analysis/stacks/call_tree.h"

#include <cmath>

#include "base/text.h"
#include "model/category_cpu.h"

namespace phaseprof {
namespace {

struct Node {
  CallTotal total;
  std::vector<size_t> children;
};

// The first node is the root, which is no call.
class Tree {
 public:
  explicit Tree(const CallTreeOptions& options) : options_(options), nodes_{{{.depth = -1}}} {}

  // A parent must come before its children.
  void add(const CallRow& call) {
    const auto known = call.parent_id ? places_.find(*call.parent_id) : places_.end();
    const Place caller = known != places_.end() ? known->second : Place();
    Place& place = places_[call.id] = caller;
    if (matches_any_glob(options_.excluded, call.function)) {
      return;
    }
    ++place.depth;
    if (options_.max_depth && place.depth > *options_.max_depth) {
      nodes_[caller.node].total.truncated = true;
      return;
    }
    const size_t parent = options_.is_flat ? 0 : caller.node;
    const auto [entry, is_new] = by_name_.try_emplace({parent, call.function}, nodes_.size());
    if (is_new) {
      nodes_[parent].children.push_back(nodes_.size());
      nodes_.push_back({{call.function, nodes_[parent].total.depth + 1}});
    }
    place.node = entry->second;
    CallTotal& total = nodes_[place.node].total;
    add_to(total.count, call.count);
    total.throttled = total.throttled || call.throttled;
    total.truncated = total.truncated || call.truncated;
    for (size_t at = 0; at < kCallMetrics.size(); ++at) {
      total.metrics[at].add(call.metrics[at]);
      add_to(nodes_[caller.node].total.of_children[at], call.metrics[at].sum.value_or(0));
    }
  }

  std::vector<CallTotal> depth_first() const {
    std::vector<CallTotal> totals;
    for (std::vector<size_t> pending = {0}; !pending.empty();) {
      const Node& node = nodes_[pending.back()];
      pending.pop_back();
      pending.insert(pending.end(), node.children.rbegin(), node.children.rend());
      totals.push_back(node.total);
    }
    totals.erase(totals.begin());
    return totals;
  }

 private:
  struct Place {
    size_t node = 0;
    int depth = -1;
  };

  const CallTreeOptions& options_;
  std::vector<Node> nodes_;
  absl::flat_hash_map<CallId, Place> places_;
  absl::flat_hash_map<std::pair<size_t, std::string_view>, size_t> by_name_;
};

}  // namespace

std::optional<double> CallTotal::mean(size_t metric) const {
  const Measure sum = metrics.at(metric).sum;
  return sum && count > 0 ? std::optional(static_cast<double>(*sum) / static_cast<double>(count))
                          : std::nullopt;
}

std::optional<double> CallTotal::deviation(size_t metric) const {
  const std::optional<double> average = mean(metric);
  const auto calls = static_cast<double>(count);
  if (!average || count < 2) {
    return std::nullopt;
  }
  return std::sqrt(std::max(metrics.at(metric).squares - calls * *average * *average, 0.0) /
                   (calls - 1));
}

std::optional<double> CallTotal::self_percent(size_t metric) const {
  const Measure sum = metrics.at(metric).sum;
  if (!sum || *sum <= 0) {
    return sum ? std::optional(0.0) : std::nullopt;
  }
  return std::max(
      100 * (1 - static_cast<double>(of_children.at(metric)) / static_cast<double>(*sum)), 0.0);
}

std::vector<CallTotal> total_calls(const Selection& selection, const CallTreeOptions& options) {
  Tree tree(options);
  for (const CallRow* call : selection.calls()) {
    tree.add(*call);
  }
  return tree.depth_first();
}

}  // namespace phaseprof
