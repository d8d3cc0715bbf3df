#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <functional>
#include <optional>

#include "model/batch.h"

namespace phaseprof {

// Turns batches, whose rows say what has been used so far, into what has been newly used, and by
// which phase itself. Nothing is charged twice, and nothing is ever taken back.
class UsageDeltas {
 public:
  // CPU and run-queue nanoseconds, and page faults.
  using Amounts = std::array<int64_t, 3>;

  // Without a phase, it is the exec's time in none.
  using Charge = std::function<void(const ExecRow&, const PhaseRow*, const Amounts&)>;

  void post(const Batch& batch, const Charge& charge);

 private:
  struct Entry {
    Amounts seen{};  // With its children's.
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
