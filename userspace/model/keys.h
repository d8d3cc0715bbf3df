// The keys of a recording's facts and counters.
#pragma once

#include <string_view>

namespace phaseprof {

namespace fact {
inline constexpr const char* kVersion = "phaseprof_version";
inline constexpr const char* kKernel = "kernel";
inline constexpr const char* kTarget = "target";
// The service's windows that share this share their ids too.
inline constexpr const char* kRun = "run";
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

// Each is followed by a reason, or by the name of a BPF program.
inline constexpr std::string_view kBpfRunNs = "bpf_run_ns.";
inline constexpr std::string_view kLostSamples = "lost_samples.";
inline constexpr std::string_view kLostEvents = "lost_events.";
inline constexpr std::string_view kDegraded = "degraded.";
}  // namespace counter

}  // namespace phaseprof
