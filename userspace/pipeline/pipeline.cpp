#include "pipeline/pipeline.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>
#include <poll.h>

#include <future>

#include "base/version.h"
#include "capture/cpu_timer.h"
#include "capture/decode.h"
#include "capture/requirements.h"
#include "capture/ring.h"
#include "files/contents.h"
#include "model/keys.h"
#include "model/row_edits.h"
#include "pipeline/sizes.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

constexpr Nanos kNoTimeout = 1h;
// Past this the recorder waits for the disk, and the queue of events counts what that costs.
constexpr size_t kMaxUnstoredBytes = size_t{64} << 20;
// A window is held in memory, so it ends early at this size.
constexpr size_t kMaxWindowBytes = size_t{16} << 20;
// An open file keeps its file system from being unmounted, so idle ones are looked for this often.
constexpr Nanos kTendInterval = 500ms;
constexpr Nanos kProgressInterval = 2s;
constexpr Nanos kCensusInterval = 1min;
constexpr Nanos kLongestWaitForPlan = 3s;

bool has_calls(const PipelineOptions& options) {
  return std::ranges::count(options.probes.markers.markers, MarkerKind::kCalls, &Marker::kind) > 0;
}

BufferSizes buffer_sizes(const PipelineOptions& options) {
  return phaseprof::buffer_sizes(online_cpus().size(), options.period, has_calls(options));
}

// A phase that is a tool's whole run has no probe to tell the kernel of it.
bool has_focus(const PipelineOptions& options) {
  const auto is_the_scope = [&options](const ToolRule& rule) {
    return !rule.phase.empty() && matches_glob(options.scope.phase, rule.phase);
  };
  return !options.scope.phase.empty() &&
         std::ranges::none_of(options.probes.markers.tools, is_the_scope);
}

ProgramOptions program_options(const PipelineOptions& options) {
  const BufferSizes sizes = buffer_sizes(options);
  const ProbeOptions& probes = options.probes;
  return {.target = options.target,
          .sample_ring_bytes = sizes.sample_ring_bytes,
          .event_ring_bytes = sizes.event_ring_bytes,
          .busy_ring_bytes = options.keeps_busy_intervals ? sizes.busy_ring_bytes : 0,
          .has_focus = has_focus(options),
          .markers = probes.header_markers || probes.allocations || !probes.markers.markers.empty(),
          .allocations = probes.allocations,
          .progress = options.window.has_value(),
          .variables = options.owners.variables};
}

void join(std::jthread& thread) {
  if (thread.joinable()) {
    thread.join();
  }
}

}  // namespace

Pipeline::Pipeline(const PipelineOptions& options, Listeners listeners)
    : listeners_(std::move(listeners)),
      window_(options.window),
      target_is_launcher_(options.target_is_launcher),
      pace_(pace_for(options.window)),
      period_(options.period),
      cpus_(online_cpus().size()),
      queue_bytes_(buffer_sizes(options).queue_bytes),
      limits_(limits_of(options.target)),
      debuginfod_(options.debuginfod),
      programs_(program_options(options)),
      recorder_({period_, options.probes.markers.tools, options.owners, window_.has_value(),
                 options.target_is_launcher ? options.target.pid : 0, options.keeps_commands,
                 options.scope, options.calls},
                files_, [this](int tid) { return try_read_proc(files_.guard(), tid, "maps"); }),
      probing_(
          options.probes, programs_, files_,
          [this](const ProbeEvent& change) { report_probes(change); },
          [this](const std::string& text) { warn(text); }) {
  Prober& prober = probing_.prober();
  std::future<void> loaded = std::async(std::launch::async, [this] { programs_.load(); });
  prober.plan_known_files();
  loaded.get();
  prober.arm_planned();
  if (has_calls(options)) {
    call_cost_ = prober.call_cost();
    recorder_.calls().set_cost(call_cost_.value_or(Nanos()));
  }
  notes_.push_quietly(
      {.facts = {{fact::kKernel, kernel_release()}, {fact::kVersion, version()}},
       .sampled_phases = window_ ? prober.sampled_phases() : std::vector<SampledPhaseRow>()});
}

void Pipeline::start() {
  using Urgency = Workers::Urgency;
  start_ = window_start_ = now();
  capture_.emplace(programs_, period_, pace_.timers);
  try {
    drainer_ = workers_.start("drain", Urgency::kHigh, [this] { drain(); });
    opener_ = workers_.start("open", Urgency::kHigh, [this] { open(); });
    record_thread_ = workers_.start("record", Urgency::kHigh, [this] { record(); });
    name_thread_ = workers_.start("name", Urgency::kNormal, [this] { name(); });
    store_thread_ = workers_.start("store", Urgency::kNormal, [this] { store(); });
    probing_.prober().attach_all_running();
    if (target_is_launcher_) {
      start_ = now();
    }
    probe_thread_ = workers_.start("probe", Urgency::kNormal, [this] { probe(); });
  } catch (...) {
    stop();
    throw;
  }
}

void Pipeline::warn(const std::string& text) {
  listeners_.warn(text);
  notes_.push_quietly({.warnings = {{text}}});
}

void Pipeline::report_probes(const ProbeEvent& change) {
  (change.kind == ProbeEvent::Kind::kPlanned ? plans_ : probe_events_)
      .push_quietly(std::make_unique<Event>(Event{.time = now(), .what = change}));
}

// The first run of a tool can have estimated phases only if its plan is known when its samples are
// unwound. So the record thread waits for files that have been sighted, while the queue has room.
void Pipeline::learn_plans() {
  const Nanos deadline = now() + kLongestWaitForPlan;
  const uint64_t queued = probing_.files_queued();
  for (uint64_t planned = probing_.files_planned();
       planned < queued && planned + 1 != overdue_plan_ && !is_queue_filling_;
       planned = probing_.files_planned()) {
    overdue_plan_ = now() < deadline ? overdue_plan_ : planned + 1;
    std::this_thread::sleep_for(1ms);
  }
  Events plans;
  plans_.take(plans, {});
  for (const std::unique_ptr<Event>& plan : plans) {
    recorder_.apply(*plan);
  }
}

void Pipeline::drain() {
  Capture& capture = *capture_;
  const auto pass_on = [&](Events events) {
    const std::scoped_lock lock(losses_mutex_);
    losses_ = capture.losses();
    if (!events.empty()) {
      events_.push(std::move(events));
    }
  };
  int64_t room = queue_bytes_;
  const auto add_probe_events = [&] {
    Events changes;
    probe_events_.take(changes, {});
    for (std::unique_ptr<Event>& change : changes) {
      capture.add(std::move(change), room);
    }
  };
  while (!is_stopping_) {
    capture.wait(pace_.drain);
    room += freed_bytes_.exchange(0);
    const Nanos reading = now();
    add_probe_events();
    pass_on(capture.drain(reading, room, queue_bytes_ / 2));
    is_queue_filling_ = room < queue_bytes_ / 2;
  }
  add_probe_events();
  pass_on(capture.finish());
}

void Pipeline::hand_on(Nanos time, bool is_last) {
  const bool ends_window =
      window_ && (is_last || time - window_start_ >= *window_ || window_bytes_ >= kMaxWindowBytes);
  Batch batch = recorder_.take_batch(start_, time, ends_window);
  add_totals(batch.totals);
  for (const WarningRow& warning : batch.rows.warnings) {
    listeners_.warn(warning.text);
  }
  std::vector<Rows> notes;
  notes_.take(notes, {});
  for (Rows& rows : notes) {
    append_rows(batch.rows, std::move(rows));
  }
  if (listeners_.observe) {
    listeners_.observe(batch);
  }
  const size_t bytes = bytes_of(batch.rows);
  unstored_bytes_ += bytes;
  window_bytes_ = ends_window ? 0 : window_bytes_ + bytes;
  window_start_ = ends_window ? time : window_start_;
  unnamed_.push({std::move(batch), recorder_.take_name_requests()});
}

void Pipeline::record() {
  Nanos next_batch = now() + pace_.batch;
  Nanos applied_until = now();
  Nanos next_tending = now() + kTendInterval;
  const auto hand_on_if_due = [&] {
    if (now() < next_tending) {
      return;
    }
    next_tending = now() + kTendInterval;
    if (recorder_.tend(applied_until) || now() >= next_batch) {
      next_batch = now() + pace_.batch - kTendInterval / 2;
      hand_on(applied_until, false);
    }
  };
  const Nanos longest_delay = std::max(kTendInterval, pace_.drain * 2);
  for (std::vector<Events> batches; events_.take(batches, next_tending - now());) {
    applied_until =
        batches.empty() ? std::max(applied_until, now() - longest_delay) : applied_until;
    learn_plans();
    for (Events& batch : batches) {
      for (std::unique_ptr<Event>& event : batch) {
        applied_until = event->time;
        freed_bytes_ += static_cast<int64_t>(bytes_of(*event));
        recorder_.apply(*event);
        event.reset();
        // A long queue must not look like a hang.
        hand_on_if_due();
      }
    }
    if (ProbeRequests requests = recorder_.take_probe_requests(); !requests.is_empty()) {
      probing_.request(std::move(requests));
    }
    hand_on_if_due();
    while (unstored_bytes_ > kMaxUnstoredBytes && !workers_.has_failed()) {
      std::this_thread::sleep_for(pace_.drain);
    }
  }
  // The last runs can be judged only once the prober has looked at their files.
  probing_.close();
  probing_done_.wait();
  learn_plans();
  Events changes;
  probe_events_.take(changes, {});
  for (const std::unique_ptr<Event>& change : changes) {
    recorder_.apply(*change);
  }
  recorder_.finish(now());
  hand_on(now(), true);
}

void Pipeline::name() {
  Namer::Sources sources{.own_root = files_.roots().own(), .keeps_code = !window_};
  sources.name_kernel_address = [this](uint64_t& address) {
    const std::optional<KernelSymbol> symbol = programs_.name_kernel_address(address);
    address = symbol ? symbol->offset : 0;
    return symbol ? std::optional(symbol->name) : std::nullopt;
  };
  if (debuginfod_) {
    sources.fetch_debug_file = [this](const std::string& id) {
      return debuginfod_->fetch(id, [this](const std::string& text) { warn(text); });
    };
  }
  Namer namer(std::move(sources));
  for (std::vector<std::pair<Batch, NameRequests>> batches; unnamed_.take(batches, kNoTimeout);) {
    for (auto& [batch, requests] : batches) {
      Rows names = namer.name(std::move(requests));
      for (const WarningRow& warning : names.warnings) {
        listeners_.warn(warning.text);
      }
      unstored_bytes_ += bytes_of(names);
      append_rows(batch.rows, std::move(names));
      if (batch.forgets_frames) {
        namer.start_afresh();
      }
      named_.push(std::move(batch));
    }
  }
}

void Pipeline::store() {
  for (std::vector<Batch> batches; named_.take(batches, kNoTimeout);) {
    for (Batch& batch : batches) {
      const size_t bytes = bytes_of(batch.rows);
      listeners_.output(std::move(batch));
      unstored_bytes_ -= bytes;
    }
  }
}

void Pipeline::open() {
  Ring ring(programs_.sighting_ring());
  std::array<pollfd, 2> sources = {
      {{programs_.sighting_ring(), POLLIN, 0}, {stopping_.descriptor(), POLLIN, 0}}};
  while (!is_stopping_) {
    poll(sources.data(), sources.size(), -1);
    ring.consume([this](std::span<const uint8_t> record) {
      const std::optional<Sighting> sighting = decode_sighting(record);
      if (!sighting) {
        recorder_.response_files().read_ahead(*decode_bpf_record(record, false));
      } else if (Fd file = files_.sight(*sighting)) {
        probing_.sight(std::move(file), *sighting);
      }
      return !is_stopping_;
    });
  }
}

// Processes whose exits were lost would otherwise be kept for ever.
void Pipeline::take_census() {
  const Nanos since = now();
  if (std::optional<std::vector<ProcessKey>> processes = programs_.processes()) {
    // Once following has stopped the kernel's list empties, and the exits may not all be in yet.
    if (!is_stopping_) {
      probe_events_.push_quietly(std::make_unique<Event>(
          Event{.time = now(), .what = CensusEvent{std::move(*processes), since}}));
    }
  }
}

void Pipeline::probe() {
  absl::Cleanup when_done = [this] { probing_done_.count_down(); };
  Nanos next_progress = window_ ? now() : Nanos::max();
  Nanos next_census = now() + kCensusInterval;
  uint64_t known_losses = 0;
  probing_.run(pace_.probe, [&] {
    if (now() >= next_progress && !is_stopping_) {
      next_progress = now() + std::min(kProgressInterval, *window_ / 4);
      programs_.report_progress();
    }
    std::unique_lock lock(losses_mutex_);
    const uint64_t losses = programs_.counters().events_lost + losses_.events_queue_full;
    lock.unlock();
    if (std::exchange(known_losses, losses) != losses || now() >= next_census) {
      next_census = now() + kCensusInterval;
      take_census();
    }
  });
  if (!window_) {
    notes_.push_quietly({.sampled_phases = probing_.prober().sampled_phases()});
  }
  // The kernel takes a while over this, and the other threads can finish meanwhile.
  std::move(when_done).Invoke();
  probing_.prober().remove_probes();
}

void Pipeline::stop_following() {
  is_stopping_ = true;
  stopping_.signal();
  if (capture_) {
    capture_->wake();
  }
  join(drainer_);
}

// Each thread ends once those that feed it have.
void Pipeline::stop() {
  stop_following();
  join(opener_);
  if (!probe_thread_.joinable() && !probing_done_.try_wait()) {
    probing_done_.count_down();
  }
  events_.close();
  join(record_thread_);
  probing_.close();
  join(probe_thread_);
  unnamed_.close();
  join(name_thread_);
  named_.close();
  join(store_thread_);
}

void Pipeline::add_totals(std::vector<CounterRow>& rows) {
  const pp_counters kernel = programs_.counters();
  std::unique_lock lock(losses_mutex_);
  const CaptureLosses own = losses_;
  lock.unlock();
  const auto add = [&rows](std::string_view name, std::string_view reason, auto value) {
    rows.push_back({fmt::format("{}{}", name, reason), static_cast<int64_t>(value)});
  };
  add(counter::kStartUnixNs, "", (start_.load() + now(CLOCK_REALTIME) - now()).count());
  add(counter::kPeriodNs, "", period_.count());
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
  add(counter::kSamplesTaken, "", kernel.samples_taken);
  add(counter::kMarkerHits, "", kernel.marker_hits);
  for (const auto& [program, time] : programs_.run_times()) {
    add(counter::kBpfRunNs, program, time.count());
  }
  add(counter::kLostSamples, "ring_full", kernel.samples_lost);
  add(counter::kLostSamples, "queue_full", own.samples_queue_full);
  add(counter::kLostEvents, "ring_full", kernel.events_lost);
  add(counter::kLostEvents, "queue_full", own.events_queue_full);
  add(counter::kLostEvents, "marker_hits", kernel.markers_lost);
  add(counter::kLostEvents, "mapping_records", own.mapping_records);
  add(counter::kLostEvents, "busy_intervals", kernel.busy_lost);
  add(counter::kLostEvents, "untracked_threads", kernel.threads_untracked);
  add(counter::kDegraded, "stacks_dropped", own.stacks_dropped);
  add(counter::kDegraded, "late_events", own.late_events);
  add(counter::kDegraded, "throttles", own.throttles);
  add(counter::kDegraded, "cpus_joined", own.cpus_joined);
  add(counter::kDegraded, "gate_restarts", probing_.gate_restarts());
}

void Pipeline::finish() {
  stop();
  workers_.rethrow_failure();
}

}  // namespace phaseprof
