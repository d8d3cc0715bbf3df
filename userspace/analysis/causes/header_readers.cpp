#include "analysis/causes/header_readers.h"

#include "analysis/builds/rebuilds.h"

namespace phaseprof {

void count_header_readers(const Selection& selection, size_t limit, CauseTotals& causes) {
  const RebuildFinder finder(selection.recording());
  if (!finder.is_measured()) {
    return;
  }
  const absl::flat_hash_set<const StepRow*> selected(selection.steps().begin(),
                                                     selection.steps().end());
  for (const auto* entry : ranked(causes.headers, &HeaderTotal::parsing, limit)) {
    const Rebuild rebuild = finder.rebuild_for(text_of(entry->first));
    const int64_t steps = std::ranges::count_if(
        rebuild.readers, [&selected](const StepRow* step) { return selected.contains(step); });
    // A #line directive can name a file that no step opened, and reads can be lost.
    if (steps >= entry->second.steps.runs()) {
      causes.headers.at(entry->first).readers = {steps, rebuild.cpu_seconds};
    }
  }
}

}  // namespace phaseprof
