#include "analysis/causes/cause_tally.h"

#include "analysis/causes/step_causes.h"

namespace phaseprof {

StepJoiner::Take CauseTally::take() {
  return [this](const StepRow* step, std::span<const SubjectSamples> samples) {
    add_step_causes(step, samples, causes_);
  };
}

// Measuring the totals takes time, so it waits until they may have passed the limit.
void CauseTally::make_room() {
  if (bytes_at_most_ <= max_bytes_) {
    return;
  }
  const auto measure = [this] {
    joiner_.names().forget_unused();
    bytes_at_most_ = causes_.bytes() + joiner_.names().bytes();
    return bytes_at_most_;
  };
  for (int64_t count = 1;
       measure() > max_bytes_ / 4 * 3 && causes_.bytes() > 0 && count < INT32_MAX; count *= 2) {
    causes_.drop_rows_up_to(count);
  }
}

void CauseTally::add(const Selection& window) {
  // What one subject, or one group of samples, is likely to add at most.
  constexpr size_t kBytesPerRow = 1024;
  const Recording& recording = window.recording();
  ++(recording.has_measured(SubjectRow::kTable) ? causes_.measured_windows
                                                : causes_.unmeasured_windows);
  if (!window.samples().empty()) {
    causes_.period = recording.period();
  }
  // Room is made before adding, so that a single recording never loses a row.
  make_room();
  joiner_.add(window, take());
  bytes_at_most_ += kBytesPerRow * (recording.rows().subjects.size() + window.samples().size());
}

CauseTotals CauseTally::finish() {
  joiner_.finish(take());
  return std::move(causes_);
}

CauseTotals total_causes(const Selection& selection) {
  CauseTally tally;
  tally.add(selection);
  return tally.finish();
}

}  // namespace phaseprof
