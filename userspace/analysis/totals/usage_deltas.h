#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <functional>
#include <optional>

#include "model/batch.h"

namespace phaseprof {

// Turns the cumulative usage in successive batches into increments, each charged to the phase that
// used it itself. Nothing is charged twice, and no increment is negative.
class UsageDeltas {
 public:
  // CPU and run-queue nanoseconds, and page faults.
  using Amounts = std::array<int64_t, 3>;

  // The phase is null for an exec's time outside any phase.
  using Charge = std::function<void(const ExecRow&, const PhaseRow*, const Amounts&)>;

  void post(const Batch& batch, const Charge& charge);

 private:
  struct Entry {
    Amounts seen{};  // The cumulative usage, including that of child phases.
    Amounts of_children{};
    Amounts charged{};
  };

  struct Account {
    Entry own;
    absl::flat_hash_map<PhaseId, Entry> phases;
  };

  static Amounts settle(Entry& entry);
  static Amounts post_phase(Account& account, const PhaseRow& phase);

  absl::flat_hash_map<ExecId, Account> accounts_;
};

}  // namespace phaseprof
