#pragma once

#include "pipeline/run_counters.h"
#include "pipeline/shared.h"

namespace phaseprof {

// The record thread. It gives events to the Recorder, which follows processes, unwinds stacks and
// tracks phases and steps. It sends the resulting rows on in batches.
class RecordStage {
 public:
  // `call_cost` is what a probe adds to a call that --calls times, if that was measured.
  RecordStage(Shared& shared, std::optional<Nanos> call_cost,
              std::shared_ptr<const CompilerCode> compiler_code);

  // Works until the queue of events is closed, and then sends the last batch.
  void run();

 private:
  void apply_all(Channel<std::unique_ptr<Event>>& queue);
  void wait_for_plans();
  void tend_if_due();
  void send_batch(Nanos time, bool is_last);
  void finish();

  Shared& shared_;
  RunCounters counters_;
  Recorder recorder_;
  Nanos applied_until_{};
  Nanos next_tending_{};
  Nanos next_batch_{};
  uint64_t overdue_plan_ = 0;  // The number of the file whose plan was last given up on.
};

}  // namespace phaseprof
