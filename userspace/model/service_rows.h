// The rows with which the service tells the builds of a host apart, and keeps them.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/clock.h"
#include "model/ids.h"
#include "model/measures.h"
#include "model/subject_rows.h"

namespace phaseprof {

enum class BuildState : uint8_t {
  kRunning,
  kEnded,
  kIdle,        // The pipeline stopped while a job was between two of its commands.
  kUnobserved,  // The pipeline stopped while the build was running, or missed its exit.
};
inline constexpr std::array<std::string_view, 4> kBuildStateNames = {"running", "ended", "idle",
                                                                     "unobserved"};

// A build as it stood at the end of a window. Each window in which it was open has such a row.
struct BuildPartRow {
  static constexpr std::string_view kTable = "build_parts";
  BuildId id{};
  // The same in every pipeline: "pid 123", or "job " and the values of the job's labels.
  std::string key;
  std::string driver;  // The first build tool, if any.
  std::string directory;
  int64_t uid = 0;
  Owner owner;
  Nanos end{};
  Nanos wall{};
  Measure early_ns;          // As in StepRow.
  bool was_running = false;  // It began before this pipeline did.
  BuildState state = BuildState::kRunning;
  std::optional<int> wait_status;
  Measure usable_cpus;
  Measure usable_memory_bytes;
  int64_t rss_outside_steps_bytes = 0;

  bool is_job() const { return key.starts_with("job "); }

  auto fields() {
    return std::tie(id, key, driver, directory, uid, owner, end, wall, early_ns, was_running, state,
                    wait_status, usable_cpus, usable_memory_bytes, rss_outside_steps_bytes);
  }
};

// The summed RSS of one build's processes, from this time on.
struct BuildMemoryRow {
  static constexpr std::string_view kTable = "build_memory";
  BuildId build_id{};
  Nanos time{};
  int64_t rss_bytes = 0;

  auto fields() { return std::tie(build_id, time, rss_bytes); }
};

// Other work that ran on the host during a build: another build, or a program outside any build.
struct NeighbourRow {
  static constexpr std::string_view kTable = "neighbours";
  std::string name;
  int64_t cpu_ns = 0;
  int64_t peak_rss_bytes = 0;

  auto fields() { return std::tie(name, cpu_ns, peak_rss_bytes); }
};

// One of a build's costliest headers, templates and functions. It outlives the build's samples.
struct CauseRow {
  static constexpr std::string_view kTable = "causes";
  SubjectKind kind = SubjectKind::kFile;
  std::string name;
  int64_t cpu_ns = 0;
  int64_t samples = 0;
  int64_t steps = 0;

  auto fields() { return std::tie(kind, name, cpu_ns, samples, steps); }
};

}  // namespace phaseprof
