#pragma once

#include <algorithm>
#include <cstdint>

namespace phaseprof {

// What a thread, a process or a phase has used.
struct Usage {
  int64_t cpu_ns = 0;
  int64_t runqueue_ns = 0;
  int64_t page_faults = 0;
  int64_t read_bytes = 0;
  int64_t written_bytes = 0;
  int64_t alloc_bytes = 0;
  int64_t allocs = 0;
};

// Returns the usage between two readings, clamped at zero. Time that a hypervisor has stolen since
// the last tick can make a later CPU reading smaller than an earlier one.
inline Usage usage_between(const Usage& earlier, const Usage& later) {
  Usage used;
  for (const auto part :
       {&Usage::cpu_ns, &Usage::runqueue_ns, &Usage::page_faults, &Usage::read_bytes,
        &Usage::written_bytes, &Usage::alloc_bytes, &Usage::allocs}) {
    used.*part = std::max<int64_t>(later.*part - earlier.*part, 0);
  }
  return used;
}

struct Memory {
  int64_t rss_bytes = 0;
  int64_t recent_peak_bytes = 0;  // Since the process's previous event that carries one.
  int64_t live_heap_bytes = 0;
};

}  // namespace phaseprof
