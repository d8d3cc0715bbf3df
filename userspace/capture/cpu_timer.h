#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/clock.h"
#include "base/fd.h"

namespace phaseprof {

std::vector<int> online_cpus();
// In hertz. The kernel throttles a faster timer, and lowers this if samples take too long.
std::optional<uint64_t> max_sample_rate();
inline constexpr int kMaxFrequency = 25'000;
// Throws if the kernel would not allow that many samples a second.
Nanos sampling_period(int frequency);

// One CPU's sampling timer. Its buffer carries that CPU's records of mappings and execs.
//
// Timers belong to CPUs, not tasks: a task's timer starts anew with each process, and so never
// fires in one that is shorter than the period.
class CpuTimer {
 public:
  // Null if the CPU is offline.
  static std::unique_ptr<CpuTimer> start(int cpu, Nanos period, int program);

  CpuTimer(Fd event, Fd link);
  CpuTimer(const CpuTimer&) = delete;
  CpuTimer& operator=(const CpuTimer&) = delete;
  ~CpuTimer();

  int descriptor() const { return event_.get(); }
  void consume(const std::function<void(std::span<const uint8_t>)>& reader);
  void set_period(Nanos period) const;
  void stop() const;

  // Whether the timer still runs. Taking a CPU offline stops its timer permanently.
  bool is_alive() const;

 private:
  Fd event_;
  Fd link_;
  void* mapping_;
  std::vector<uint8_t> wrapped_;
};

}  // namespace phaseprof
