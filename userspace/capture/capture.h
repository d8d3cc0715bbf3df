#pragma once

#include <map>
#include <random>

#include "capture/cause_texts.h"
#include "capture/cpu_timer.h"
#include "capture/event_order.h"
#include "capture/programs.h"
#include "capture/ring.h"

namespace phaseprof {

struct CaptureLosses {
  uint64_t samples_queue_full = 0;
  uint64_t events_queue_full = 0;
  uint64_t stacks_dropped = 0;
  uint64_t mapping_records = 0;
  uint64_t late_events = 0;
  uint64_t throttles = 0;
  uint64_t cpus_joined = 0;
  uint64_t file_uses = 0;
  uint64_t waits = 0;
};

// Samples the target and gives out all that happens in it as events in time order.
// One thread drains it. Any thread may wake() it.
class Capture {
 public:
  // How long an event may take from reading the clock to being visible in its ring.
  static constexpr Nanos kOrderMargin = std::chrono::milliseconds(10);

  // Sampling starts at once. `programs` must outlive this. The timers are checked and varied once
  // in `upkeep_interval`, which interrupts every CPU.
  Capture(Programs& programs, Nanos period, Nanos upkeep_interval = std::chrono::seconds(1));

  // Returns when a ring buffer is filling up, on wake(), or after `timeout`.
  void wait(Nanos timeout);
  void wake() const { wakeup_.signal(); }

  // Returns the events that certainly happened before `reading`, a time in the past. `room` is the
  // number of bytes, as bytes_of() counts them, that may still be queued, and it is updated. Once
  // it is below zero, samples lose their stacks. Below `-reserve`, events are dropped.
  Events drain(Nanos reading, int64_t& room, int64_t reserve);

  // Stops sampling and gives out all that is left.
  Events finish();

  // Adds an event from another source, to be returned in time order with the rest.
  void add(std::unique_ptr<Event> event, int64_t& room);

  CaptureLosses losses() const;
  // The time of the latest sample or process event that has been read. Reports of progress do not
  // count, as they are asked for.
  Nanos last_activity() const { return last_activity_; }

 private:
  void keep_online(CpuMask& cpus) const;
  void collect(Nanos until, int64_t& room, int64_t reserve);
  void collect_mappings(CpuTimer& timer, int64_t& room);
  void collect_busy(Nanos until, int64_t& room, int64_t reserve);
  void collect_file_uses(Nanos until, int64_t& room, int64_t reserve);
  void collect_waits(Nanos until, int64_t& room, int64_t reserve);
  bool cover_online_cpus();
  void vary_period();
  void watch(int descriptor) const;

  Programs& programs_;
  Nanos period_;
  Nanos upkeep_interval_;
  Nanos variation_interval_;
  Fd poller_;
  Wakeup wakeup_;
  Ring samples_;
  Ring events_;
  Ring busy_;
  Ring file_uses_;
  Ring waits_;
  std::map<int, std::unique_ptr<CpuTimer>> timers_;
  CauseTexts cause_texts_;
  EventOrder order_;
  CaptureLosses losses_;
  Nanos no_file_uses_lost_until_ = now();
  Nanos last_activity_ = now();
  Nanos next_variation_{};
  Nanos next_cpu_check_{};
  std::minstd_rand random_;
};

}  // namespace phaseprof
