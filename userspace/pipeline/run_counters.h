#pragma once

#include "capture/limits.h"
#include "pipeline/shared.h"

namespace phaseprof {

// The counters that describe a run of the pipeline: its settings, the host, and every kind of loss.
class RunCounters {
 public:
  RunCounters(Shared& shared, std::optional<Nanos> call_cost);

  // `rows` has the recorder's own counters. Counts are since the start.
  void add_to(std::vector<CounterRow>& rows) const;

 private:
  Shared& shared_;
  size_t cpus_;
  TargetLimits limits_;
  std::optional<Nanos> call_cost_;
};

}  // namespace phaseprof
