#pragma once

#include <algorithm>
#include <bit>
#include <numeric>

#include "model/events.h"
#include "model/service_rows.h"
#include "steps/memory_series.h"
#include "steps/step_register.h"

namespace phaseprof {

inline int count_cpus(const CpuMask& cpus) {
  return std::accumulate(cpus.begin(), cpus.end(), 0,
                         [](int count, uint64_t word) { return count + std::popcount(word); });
}

// One of the builds that the service is following. See BuildTracker.
struct OpenBuild {
  BuildPartRow row;
  Nanos start{};
  int roots = 0;  // These two count running processes.
  int members = 0;
  bool has_lost_root = false;  // A root's exit was not seen.
  bool has_step_directory = false;
  bool is_closed = false;
  double cpu_quota = 0;
  CpuMask cpus{};  // All that its processes were allowed.
  int64_t rss_bytes = 0;
  int64_t outside_bytes = 0;
  std::vector<MemoryRow> memory_rows;
  MemorySeries memory{memory_rows};
  StepRegister steps;

  void change_memory(Nanos time, int64_t change, int64_t change_outside_steps) {
    outside_bytes += change_outside_steps;
    row.rss_outside_steps_bytes = std::max(row.rss_outside_steps_bytes, outside_bytes);
    if (change != 0) {
      memory.observe(time, rss_bytes += change);
    }
  }
};

}  // namespace phaseprof
