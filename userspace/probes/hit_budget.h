#pragma once

#include <algorithm>
#include <cstdint>

#include "base/clock.h"

namespace phaseprof {

// A token bucket for a marker's hits. It allows a steady rate, plus a burst of a few seconds'
// worth.
class HitBudget {
 public:
  static constexpr uint64_t kDefaultRate = 20'000;
  static constexpr double kBurstSeconds = 5;

  explicit HitBudget(uint64_t hits_per_second) : rate_(static_cast<double>(hits_per_second)) {}

  // Returns false once the budget is exceeded.
  bool spend(uint64_t hits, Nanos elapsed) {
    ahead_ = std::max(0.0, ahead_ + static_cast<double>(hits) - rate_ * to_seconds(elapsed));
    return ahead_ <= rate_ * kBurstSeconds;
  }

 private:
  double rate_;
  double ahead_ = 0;
};

}  // namespace phaseprof
