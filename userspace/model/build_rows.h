// The rows that describe a build as a whole: its steps, its memory and its busy cores.
#pragma once

#include <vector>

#include "base/clock.h"
#include "model/driver_rows.h"
#include "model/ids.h"
#include "model/measures.h"

namespace phaseprof {

enum class StepKind : uint8_t { kCompile, kLink, kArchive, kOther };
inline constexpr std::array<std::string_view, 4> kStepKindNames = {"compile", "link", "archive",
                                                                   "other"};

enum class CacheResult : uint8_t { kHit, kMiss };
inline constexpr std::array<std::string_view, 2> kCacheResultNames = {"hit", "miss"};

// One piece of work that a build tool asked for, with all the processes that did it.
struct StepRow {
  static constexpr std::string_view kTable = "steps";
  StepId id{};
  std::string name;
  std::string source;
  std::string tool;
  StepKind kind = StepKind::kOther;
  std::string driver;  // Empty if no known build tool asked for it.
  Nanos end{};
  Nanos wall{};  // May reach back before the start of the window that the step ended in.
  Measure cpu_ns;
  Measure runqueue_ns;
  Measure blocked_ns;
  int64_t peak_rss_bytes = 0;  // The peak of the summed RSS of its processes.
  std::optional<int> wait_status;
  bool oom_killed = false;
  std::optional<CacheResult> cache;
  std::vector<ProcessId> processes;
  std::vector<StepId> inputs;  // Earlier steps whose outputs its arguments name.
  Owner owner;
  CategoryCpu cpu_by_category{};
  std::optional<Stage> stage;
  std::optional<DriverId> driver_id;  // The run of a build tool that started it.
  Waits wait_ns{};
  Measure files_read;  // How many files it read. Empty if its files were not watched.
  // Why it may have read more files than were seen, as a clause: "the kernel dropped file events".
  std::optional<std::string> missed_reads;
  std::optional<BuildId> build_id;  // Set only in the service's windows.
  // A stored time is never negative. If the step ended before the window that holds it began, `end`
  // is 0, and this says how much earlier it really was.
  Measure early_ns;
  // For a C or C++ compile, a short hash of the flags that define macros. Steps that differ in it
  // may be unable to share a precompiled header.
  Measure macros_hash;

  Nanos start() const { return end - wall; }

  auto fields() {
    return std::tuple_cat(
        std::tie(id, name, source, tool, kind, driver, end, wall, cpu_ns, runqueue_ns, blocked_ns,
                 peak_rss_bytes, wait_status, oom_killed, cache, processes, inputs, owner),
        std::apply([](auto&... each) { return std::tie(each...); }, cpu_by_category),
        std::tie(stage, driver_id), wait_fields(wait_ns),
        std::tie(files_read, missed_reads, build_id, early_ns, macros_hash));
  }
};

struct CommandRow {
  static constexpr std::string_view kTable = "commands";
  StepId step_id{};
  std::string text;  // With secrets masked.

  auto fields() { return std::tie(step_id, text); }
};

// The summed RSS of the target's processes, from this time on.
struct MemoryRow {
  static constexpr std::string_view kTable = "memory";
  Nanos time{};
  int64_t rss_bytes = 0;

  auto fields() { return std::tie(time, rss_bytes); }
};

// A set of intervals, latest first. During each one, some CPU was running a profiled process.
struct BusyRow {
  static constexpr std::string_view kTable = "busy";
  Nanos until{};
  // Two numbers for each interval: how much earlier it ends than the previous interval (or than
  // `until`, for the first), and its length.
  std::vector<uint64_t> lengths;

  auto fields() { return std::tie(until, lengths); }
};

}  // namespace phaseprof
