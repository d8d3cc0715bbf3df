// The keys of a recording's facts and counters.
#pragma once

#include <string_view>

namespace phaseprof {

namespace fact {
inline constexpr const char* kVersion = "phaseprof_version";
inline constexpr const char* kKernel = "kernel";
// "x86_64" or "arm64". A recording that lacks it is from x86-64.
inline constexpr const char* kMachine = "machine";
inline constexpr const char* kTarget = "target";
// Identifies one run of the service's pipeline. Windows of the same run use the same row ids.
inline constexpr const char* kRun = "run";
inline constexpr const char* kScope = "scope";
// The metrics that `report calls` shows by default, separated by commas.
inline constexpr const char* kCallMetrics = "call_metrics";
// These describe a build that the service has kept.
inline constexpr const char* kBuild = "build";
// Each of its windows, with the build's ids there: "WINDOW 7;WINDOW 7 9".
inline constexpr const char* kWindows = "windows";
// The recording holds only what passed a filter, so it is not a whole build.
inline constexpr const char* kFiltered = "filtered";
}  // namespace fact

namespace counter {
inline constexpr const char* kStartUnixNs = "start_unix_ns";
inline constexpr const char* kWallNs = "wall_ns";
inline constexpr const char* kPeriodNs = "period_ns";
inline constexpr const char* kCpus = "cpus";
inline constexpr const char* kExitStatus = "exit_status";
inline constexpr const char* kOverheadCpuNs = "overhead_cpu_ns";
inline constexpr const char* kMarkerHits = "marker_hits";
inline constexpr const char* kSamplesTaken = "samples_taken";
inline constexpr const char* kSamplesOutOfScope = "samples_out_of_scope";
inline constexpr const char* kCallCostPs = "call_cost_ps";
// Present only with `record --off-cpu`. The stacks of shorter waits than this were not kept.
inline constexpr const char* kOffCpuLeastNs = "off_cpu_least_ns";
inline constexpr const char* kMemoryBudgetBytes = "memory_budget_bytes";

// These are levels rather than counts, so they are not summed across windows.
inline constexpr std::string_view kLevel = "level.";
inline constexpr const char* kUsableCpus = "level.usable_cpus";
inline constexpr const char* kSlots = "level.slots";
inline constexpr const char* kUsableMemoryBytes = "level.usable_memory_bytes";
inline constexpr const char* kRssOutsideStepsBytes = "level.rss_outside_steps_bytes";

// Totals that only `record` writes. With them, a summary need not read every process and phase.
inline constexpr const char* kProcesses = "total.processes";
inline constexpr const char* kLargestProcessBytes = "total.largest_process_bytes";
inline constexpr std::string_view kCategoryCpuNs = "total.cpu_ns.";
// Followed by the name of the one tool that has the most CPU time in the category "other".
inline constexpr std::string_view kOtherToolCpuNs = "total.other_cpu_ns.";

// Each is followed by a reason, or by the name of a BPF program.
inline constexpr std::string_view kBpfRunNs = "bpf_run_ns.";
inline constexpr std::string_view kLostSamples = "lost_samples.";
inline constexpr std::string_view kLostEvents = "lost_events.";
inline constexpr std::string_view kDegraded = "degraded.";

// Whether a counter is a level that each of the service's windows repeats, rather than a count to
// be summed across windows.
constexpr bool is_level(std::string_view name) {
  return name == kPeriodNs || name == kCpus || name.starts_with(kLevel);
}
}  // namespace counter

}  // namespace phaseprof
