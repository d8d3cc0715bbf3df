#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "model/rows.h"

namespace phaseprof {

struct ScopeOptions {
  std::string phase;  // A glob. Empty if everything is sampled.
  Nanos min_duration{};
};

// Keeps the samples of those instances of one phase that last long enough.
class ScopeFilter {
 public:
  ScopeFilter(ScopeOptions options, Rows& rows) : options_(std::move(options)), rows_(rows) {}

  bool is_on() const { return !options_.phase.empty(); }
  const std::string& phase() const { return options_.phase; }

  void add(const SampleRow& sample, const PhaseRow& scope);
  void drop_sample() { ++dropped_; }
  // `is_scope` says whether it is an outermost instance of the phase.
  void end_phase(const PhaseRow& phase, bool is_scope);
  // Warns if no instance was kept.
  void finish();

  int64_t dropped() const { return dropped_; }

 private:
  static constexpr size_t kListedPhases = 20;

  ScopeOptions options_;
  Rows& rows_;
  absl::flat_hash_map<PhaseId, std::vector<SampleRow>> undecided_;
  std::vector<std::string> other_phases_;
  int64_t entered_ = 0;
  int64_t kept_ = 0;
  int64_t dropped_ = 0;
};

}  // namespace phaseprof
