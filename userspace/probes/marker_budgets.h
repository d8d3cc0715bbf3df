#pragma once

#include <map>
#include <string>

#include "model/markers.h"
#include "probes/hit_budget.h"

namespace phaseprof {

// Decides which markers fire too often to be probed. Budgets are kept by marker and file path, so
// rebuilding a tool does not re-enable a hot marker. An hour without hits does.
class MarkerBudgets {
 public:
  static constexpr Nanos kRestTime = std::chrono::hours(1);

  explicit MarkerBudgets(uint64_t hits_per_second) : hits_per_second_(hits_per_second) {}

  // Charges the hits of the `elapsed` time before `time`. Returns whether that overdrew the budget.
  bool spend(const ProbeGroup& group, uint64_t hits, Nanos elapsed, Nanos time) {
    if (hits == 0 && !accounts_.contains(key_of(group))) {
      return false;
    }
    Account& account =
        accounts_.try_emplace(key_of(group), Account{HitBudget(hits_per_second_)}).first->second;
    const bool is_newly_over = !account.is_over && !account.budget.spend(hits, elapsed);
    account.is_over = account.is_over || is_newly_over;
    account.last_hit = hits > 0 ? time : account.last_hit;
    return is_newly_over;
  }

  bool is_over(const ProbeGroup& group) const {
    const auto found = accounts_.find(key_of(group));
    return found != accounts_.end() && found->second.is_over;
  }

  // Forgets every marker that has not fired for kRestTime. Returns whether there were any.
  bool forget_rested(Nanos time) {
    return std::erase_if(accounts_, [time](const auto& entry) {
             return time - entry.second.last_hit > kRestTime;
           }) > 0;
  }

  uint64_t hits_per_second() const { return hits_per_second_; }
  size_t size() const { return accounts_.size(); }

 private:
  using Key = std::pair<std::string, std::string>;

  struct Account {
    HitBudget budget;
    bool is_over = false;
    Nanos last_hit{};
  };

  static Key key_of(const ProbeGroup& group) { return {group.marker.origin, group.path}; }

  uint64_t hits_per_second_;
  std::map<Key, Account> accounts_;
};

}  // namespace phaseprof
