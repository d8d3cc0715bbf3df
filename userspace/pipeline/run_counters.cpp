#include "pipeline/run_counters.h"

#include <fmt/format.h>

#include "capture/cpu_timer.h"
#include "model/keys.h"

namespace phaseprof {

RunCounters::RunCounters(Shared& shared, std::optional<Nanos> call_cost)
    : shared_(shared),
      cpus_(online_cpus().size()),
      limits_(limits_of(shared.options.target)),
      call_cost_(call_cost) {}

void RunCounters::add_to(std::vector<CounterRow>& rows) const {
  const pp_counters kernel = shared_.programs.counters();
  const CaptureLosses own = shared_.status.losses();
  const auto add = [&rows](std::string_view name, std::string_view reason, auto value) {
    rows.push_back({fmt::format("{}{}", name, reason), static_cast<int64_t>(value)});
  };
  add(counter::kStartUnixNs, "",
      (shared_.status.start.load() + now(CLOCK_REALTIME) - now()).count());
  add(counter::kPeriodNs, "", shared_.options.period.count());
  add(counter::kCpus, "", cpus_);
  if (std::ranges::count(rows, counter::kUsableCpus, &CounterRow::name) == 0) {
    add(counter::kUsableCpus, "", cpus_);
  }
  int64_t& usable = std::ranges::find(rows, counter::kUsableCpus, &CounterRow::name)->value;
  usable = std::min({usable, limits_.cpus.value_or(usable), static_cast<int64_t>(cpus_)});
  if (limits_.memory_bytes) {
    add(counter::kUsableMemoryBytes, "", *limits_.memory_bytes);
  }
  if (call_cost_) {
    add(counter::kCallCostPs, "", call_cost_->count() * 1000);
  }
  if (shared_.options.watch.wait_stacks) {
    add(counter::kOffCpuLeastNs, "", PP_LONG_WAIT_NS);
  }
  add(counter::kSamplesTaken, "", kernel.samples_taken);
  add(counter::kMarkerHits, "", kernel.marker_hits);
  for (const auto& [program, time] : shared_.programs.run_times()) {
    add(counter::kBpfRunNs, program, time.count());
  }
  add(counter::kLostSamples, "ring_full", kernel.samples_lost);
  add(counter::kLostSamples, "queue_full", own.samples_queue_full);
  add(counter::kLostEvents, "ring_full", kernel.events_lost);
  add(counter::kLostEvents, "queue_full", own.events_queue_full);
  add(counter::kLostEvents, "marker_hits", kernel.markers_lost);
  add(counter::kLostEvents, "mapping_records", own.mapping_records);
  add(counter::kLostEvents, "busy_intervals", kernel.busy_lost);
  add(counter::kLostEvents, "file_uses", kernel.file_uses_lost + own.file_uses);
  add(counter::kLostEvents, "waits", kernel.waits_lost + own.waits);
  add(counter::kLostEvents, "untracked_threads", kernel.threads_untracked);
  add(counter::kDegraded, "stacks_dropped", own.stacks_dropped);
  add(counter::kDegraded, "late_events", own.late_events);
  add(counter::kDegraded, "throttles", own.throttles);
  add(counter::kDegraded, "cpus_joined", own.cpus_joined);
  add(counter::kDegraded, "gate_restarts", shared_.status.gate_restarts.load());
}

}  // namespace phaseprof
