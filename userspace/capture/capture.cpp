#include "capture/capture.h"

#include <absl/container/flat_hash_set.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>

#include <array>
#include <cerrno>
#include <limits>

#include "base/byte_reader.h"
#include "base/error.h"
#include "capture/decode.h"
#include "capture/decode_uses.h"

namespace phaseprof {
namespace {

constexpr int kPeriodsPerVariation = 50;
constexpr double kRateVariation = 0.03;

}  // namespace

Capture::Capture(Programs& programs, Nanos period, Nanos upkeep_interval)
    : programs_(programs),
      period_(period),
      upkeep_interval_(upkeep_interval),
      variation_interval_(std::max(upkeep_interval, period * kPeriodsPerVariation)),
      poller_(epoll_create1(EPOLL_CLOEXEC)),
      samples_(programs.sample_ring()),
      events_(programs.event_ring()),
      busy_(programs.busy_ring()),
      file_uses_(programs.file_ring()),
      waits_(programs.wait_ring()),
      next_variation_(now() + variation_interval_),
      random_(now().count()) {
  watch(wakeup_.descriptor());
  watch(programs.sample_ring());
  watch(programs.event_ring());
  watch(programs.busy_ring());
  watch(programs.file_ring());
  watch(programs.wait_ring());
  // Start the mapping records before adopting any process, or a mapping made in between would be
  // missed.
  cover_online_cpus();
  programs_.follow();
}

void Capture::watch(int descriptor) const {
  // A BPF ring is readable whenever it is not empty; only its wake-ups are of interest.
  epoll_event interest{EPOLLIN | EPOLLET, {}};
  if (epoll_ctl(poller_.get(), EPOLL_CTL_ADD, descriptor, &interest) != 0) {
    throw system_error("cannot wait for events", errno);
  }
}

// Returns whether a timer was started.
bool Capture::cover_online_cpus() {
  bool started = false;
  next_cpu_check_ = now() + upkeep_interval_;
  std::erase_if(timers_, [](const auto& entry) { return !entry.second->is_alive(); });
  for (const int cpu : online_cpus()) {
    if (timers_.contains(cpu)) {
      continue;
    }
    if (std::unique_ptr<CpuTimer> timer = CpuTimer::start(cpu, period_, programs_.sampler())) {
      watch(timer->descriptor());
      timers_[cpu] = std::move(timer);
      started = true;
    }
  }
  return started;
}

// Varies the period slightly, so that periodic work cannot stay in step with the timers. Setting a
// period restarts the timer, which loses half a sample on average, so the rate is raised to match.
void Capture::vary_period() {
  next_variation_ = now() + variation_interval_;
  std::uniform_real_distribution<double> variation(1 - kRateVariation, 1 + kRateVariation);
  for (const auto& [cpu, timer] : timers_) {
    const double rate =
        variation(random_) / to_seconds(period_) + 0.5 / to_seconds(variation_interval_);
    timer->set_period(Nanos(static_cast<int64_t>(1e9 / rate)));
  }
}

void Capture::wait(Nanos timeout) {
  std::array<epoll_event, 64> ready{};
  epoll_wait(poller_.get(), ready.data(), ready.size(), milliseconds_until(now() + timeout));
}

void Capture::add(std::unique_ptr<Event> event, int64_t& room) {
  room -= static_cast<int64_t>(bytes_of(*event));
  order_.add(std::move(event));
}

void Capture::collect_mappings(CpuTimer& timer, int64_t& room) {
  timer.consume([&](std::span<const uint8_t> record) {
    ByteReader reader(record);
    const auto header = reader.read<perf_event_header>();
    if (header.type == PERF_RECORD_THROTTLE) {
      ++losses_.throttles;
    } else if (header.type == PERF_RECORD_LOST) {
      losses_.mapping_records += reader.read<std::array<uint64_t, 2>>()[1];
    }
    if (std::unique_ptr<Event> event = decode_perf_record(record)) {
      add(std::move(event), room);
    }
  });
}

// Merges the intervals of threads that run back to back on one CPU.
void Capture::collect_busy(Nanos until, int64_t& room, int64_t reserve) {
  BusyEvent busy;
  std::map<uint64_t, size_t> latest;
  busy_.consume([&](std::span<const uint8_t> bytes) {
    const auto record = ByteReader(bytes).read<pp_busy>();
    const Interval interval{Nanos(record.start), Nanos(record.end)};
    const auto [last, is_first] = latest.try_emplace(record.cpu);
    if (!is_first && busy.intervals[last->second].end == interval.start) {
      busy.intervals[last->second].end = interval.end;
    } else if (interval.end > interval.start) {
      last->second = busy.intervals.size();
      busy.intervals.push_back(interval);
    } else if (is_first) {
      latest.erase(last);
    }
    return interval.end <= until;
  });
  if (room < -reserve) {
    losses_.events_queue_full += busy.intervals.size();
  } else if (!busy.intervals.empty()) {
    add(std::make_unique<Event>(Event{.time = now(), .what = std::move(busy)}), room);
  }
}

// File uses may fill only half of the queue, so that they never cost a sample its stack. Past that
// they are dropped, and BPF is told to send all paths again.
void Capture::collect_file_uses(Nanos until, int64_t& room, int64_t reserve) {
  FileUsesEvent files;
  const Nanos clock_offset = now(CLOCK_REALTIME) - now();
  int64_t left = room - reserve;
  absl::flat_hash_set<ProcessKey> affected;
  file_uses_.consume([&](std::span<const uint8_t> record) {
    FileAccess use = decode_file_use(record, clock_offset);
    const Nanos time = use.time;
    left -= static_cast<int64_t>(sizeof(FileAccess) + record.size());
    if (left > 0) {
      files.uses.push_back(std::move(use));
    } else {
      ++losses_.file_uses;
      if (affected.insert(use.process).second) {
        files.uses.push_back({time, use.process, FileAccess::Action::kLose});
      }
    }
    return time <= until;
  });
  if (!affected.empty()) {
    programs_.forget_sent_paths();
  }
  const Nanos checked = now();
  if (programs_.counters().file_uses_lost + losses_.file_uses == 0) {
    no_file_uses_lost_until_ = checked;
  } else {
    files.losses_since = no_file_uses_lost_until_;
  }
  if (!files.uses.empty()) {
    const Nanos first = files.uses.front().time;
    add(std::make_unique<Event>(Event{.time = first, .what = std::move(files)}), room);
  }
}

void Capture::collect_waits(Nanos until, int64_t& room, int64_t reserve) {
  WaitsEvent event;
  waits_.consume([&](std::span<const uint8_t> record) {
    return event.waits.emplace_back(decode_wait(record)).time <= until;
  });
  if (room < -reserve) {
    losses_.waits += event.waits.size();
  } else if (!event.waits.empty()) {
    const Nanos first = event.waits.front().time;
    add(std::make_unique<Event>(Event{.time = first, .what = std::move(event)}), room);
  }
}

// The kernel's mask may be shorter than ours, and may name CPUs that do not exist.
void Capture::keep_online(CpuMask& cpus) const {
  CpuMask online{};
  for (const auto& [cpu, timer] : timers_) {
    if (std::cmp_less(cpu / 64, online.size())) {
      online.at(cpu / 64) |= uint64_t{1} << cpu % 64;
    }
  }
  std::ranges::transform(cpus, online, cpus.begin(), std::bit_and());
}

// A sample needs the exec and mapping records that came before it. So samples are read first, and
// anything that they depend on is then already in the sources that are read later.
void Capture::collect(Nanos until, int64_t& room, int64_t reserve) {
  const Ring::Reader reader = [&](std::span<const uint8_t> record) {
    std::unique_ptr<Event> event = decode_bpf_record(record, room > 0, &cause_texts_);
    const Nanos time = event->time;
    if (!std::holds_alternative<ProgressEvent>(event->what)) {
      last_activity_ = std::max(last_activity_, time);
    }
    if (auto* command = std::get_if<CommandEvent>(&event->what)) {
      keep_online(command->cpus);
    }
    const auto* sample = std::get_if<SampleEvent>(&event->what);
    if (room < -reserve) {
      ++(sample != nullptr ? losses_.samples_queue_full : losses_.events_queue_full);
    } else {
      if (sample != nullptr && sample->stack_dropped &&
          sample->context == SampleContext::kProgram) {
        ++losses_.stacks_dropped;
      }
      add(std::move(event), room);
    }
    return time <= until;
  };
  samples_.consume(reader);
  events_.consume(reader);
  collect_busy(until, room, reserve);
  collect_waits(until, room, reserve);
  collect_file_uses(until, room, reserve);
  // When out of room, leave these buffers unread. They then overflow and report the loss, so the
  // mappings are read again from /proc. Silently dropping a record would give wrong stacks.
  if (room >= -reserve) {
    for (const auto& [cpu, timer] : timers_) {
      collect_mappings(*timer, room);
    }
  }
}

Events Capture::drain(Nanos reading, int64_t& room, int64_t reserve) {
  collect(reading, room, reserve);
  if (reading >= next_cpu_check_ && cover_online_cpus()) {
    ++losses_.cpus_joined;
    add(std::make_unique<Event>(Event{.time = reading, .what = MapsLostEvent{}}), room);
  }
  if (reading >= next_variation_) {
    vary_period();
  }
  return order_.release(reading - kOrderMargin);
}

Events Capture::finish() {
  for (const auto& [cpu, timer] : timers_) {
    timer->stop();
  }
  int64_t room = std::numeric_limits<int64_t>::max();
  collect(Nanos::max(), room, 0);
  programs_.release();
  collect(Nanos::max(), room, 0);
  return order_.release(Nanos::max());
}

CaptureLosses Capture::losses() const {
  CaptureLosses losses = losses_;
  losses.late_events = order_.late();
  return losses;
}

}  // namespace phaseprof
