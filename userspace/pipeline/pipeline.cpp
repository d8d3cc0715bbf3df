#include "pipeline/pipeline.h"

#include <fmt/format.h>
#include <poll.h>

#include <future>

#include "capture/cpu_timer.h"
#include "capture/decode.h"
#include "capture/requirements.h"
#include "capture/ring.h"
#include "model/keys.h"
#include "pipeline/sizes.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

constexpr Nanos kDrainInterval = 100ms;
constexpr Nanos kProbeInterval = 200ms;
constexpr Nanos kBatchInterval = 500ms;
constexpr Nanos kNoTimeout = 1h;
// Past this the recorder waits for the disk, and the queue of events counts what that costs.
constexpr int kMaxUnstoredBatches = 120;

ProgramOptions program_options(const PipelineOptions& options) {
  const BufferSizes sizes = buffer_sizes(online_cpus().size(), options.period);
  const ProbeOptions& probes = options.probes;
  return {.target = options.target,
          .sample_ring_bytes = sizes.sample_ring_bytes,
          .event_ring_bytes = sizes.event_ring_bytes,
          .markers = probes.header_markers || !probes.markers.markers.empty(),
          .allocations = probes.allocations,
          .use_multi_uprobes = probes.use_multi};
}

std::string read_maps(int tid) {
  return read_file(fmt::format("/proc/{}/maps", tid)).value_or("");
}

void join(std::jthread& thread) {
  if (thread.joinable()) {
    thread.join();
  }
}

}  // namespace

Pipeline::Pipeline(PipelineOptions options, Output output, Warn warn)
    : output_(std::move(output)),
      warn_(std::move(warn)),
      period_(options.period),
      queue_bytes_(buffer_sizes(online_cpus().size(), period_).queue_bytes),
      debuginfod_(options.debuginfod),
      programs_(program_options(options)),
      recorder_({period_, options.probes.markers.tools,
                 options.target_is_launcher ? options.target.pid : 0},
                files_, read_maps),
      prober_(
          std::move(options.probes), programs_, files_.roots().own(),
          [this](const ProbeEvent& change) {
            probe_events_.push_quietly(
                std::make_unique<Event>(Event{.time = now(), .what = change}));
          },
          [this](const std::string& text) { this->warn(text); }) {
  using Urgency = Workers::Urgency;
  std::future<void> loaded = std::async(std::launch::async, [this] { programs_.load(); });
  prober_.plan_known_files();
  loaded.get();
  start_ = now();
  capture_.emplace(programs_, period_);
  try {
    drainer_ = workers_.start("drain", Urgency::kHigh, [this] { drain(); });
    opener_ = workers_.start("open", Urgency::kHigh, [this] { open(); });
    record_thread_ = workers_.start("record", Urgency::kHigh, [this] { record(); });
    name_thread_ = workers_.start("name", Urgency::kNormal, [this] { name(); });
    store_thread_ = workers_.start("store", Urgency::kNormal, [this] { store(); });
    prober_.attach_planned();
    if (options.target_is_launcher) {
      start_ = now();
    }
    probe_thread_ = workers_.start("probe", Urgency::kNormal, [this] { probe(); });
  } catch (...) {
    stop();
    throw;
  }
}

void Pipeline::warn(const std::string& text) {
  warn_(text);
  send_rows({.warnings = {{text}}});
}

void Pipeline::send_rows(Rows rows) {
  ++unstored_batches_;
  rows_.push_quietly(std::move(rows));
}

void Pipeline::drain() {
  Capture& capture = *capture_;
  int64_t room = queue_bytes_;
  Events changes;
  while (!is_stopping_) {
    capture.wait(kDrainInterval);
    room += freed_bytes_.exchange(0);
    probe_events_.take(changes, {});
    for (std::unique_ptr<Event>& change : changes) {
      capture.add(std::move(change), room);
    }
    if (Events events = capture.drain(room, queue_bytes_ / 2); !events.empty()) {
      events_.push(std::move(events));
    }
  }
  events_.push(capture.finish());
}

void Pipeline::record() {
  const auto hand_on = [this] {
    unnamed_.push(recorder_.take_name_requests());
    send_rows(recorder_.take_rows(start_));
  };
  Nanos next_batch = now() + kBatchInterval;
  Nanos applied_until = now();
  for (std::vector<Events> batches; events_.take(batches, kBatchInterval);) {
    applied_until = batches.empty() ? now() - kBatchInterval : applied_until;
    for (Events& batch : batches) {
      for (std::unique_ptr<Event>& event : batch) {
        applied_until = event->time;
        freed_bytes_ += static_cast<int64_t>(bytes_of(*event));
        recorder_.apply(*event);
        event.reset();
      }
    }
    if (now() >= next_batch) {
      next_batch = now() + kBatchInterval;
      recorder_.tend(applied_until);
      hand_on();
    }
    while (unstored_batches_ > kMaxUnstoredBatches && !workers_.has_failed()) {
      std::this_thread::sleep_for(kDrainInterval);
    }
  }
  recorder_.finish(now());
  hand_on();
}

void Pipeline::name() {
  Namer::Sources sources{.own_root = files_.roots().own()};
  sources.name_kernel_address = [this](uint64_t& address) {
    const std::optional<KernelSymbol> symbol = programs_.name_kernel_address(address);
    address = symbol ? symbol->offset : 0;
    return symbol ? std::optional(symbol->name) : std::nullopt;
  };
  if (debuginfod_) {
    sources.fetch_debug_file = [this](const std::string& id) { return debuginfod_->fetch(id); };
  }
  Namer namer(std::move(sources));
  for (std::vector<NameRequests> batches; unnamed_.take(batches, kNoTimeout);) {
    NameRequests all;
    for (NameRequests& batch : batches) {
      all.append(std::move(batch));
    }
    Rows rows = namer.name(std::move(all));
    for (const WarningRow& warning : rows.warnings) {
      warn_(warning.text);
    }
    send_rows(std::move(rows));
  }
}

void Pipeline::store() {
  for (std::vector<Rows> batches; rows_.take(batches, 2 * kBatchInterval);) {
    for (Rows& batch : batches) {
      output_(std::move(batch));
      --unstored_batches_;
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
      const Sighting sighting = decode_sighting(record);
      if (sighting.is_fork()) {
        prober_.follow(sighting.tid);
      } else if (Fd file = files_.sight(sighting)) {
        sighted_.push({std::move(file), files_.roots().find(sighting.root, sighting.tid)});
      }
      return !is_stopping_;
    });
  }
}

void Pipeline::probe() {
  for (std::vector<Sighted> files; sighted_.take(files, kProbeInterval);) {
    for (Sighted& each : files) {
      prober_.sight(std::move(each.file), each.root);
    }
    prober_.tend();
  }
  send_rows({.sampled_phases = prober_.finish()});
}

// Each thread ends once those that feed it have.
void Pipeline::stop() {
  is_stopping_ = true;
  stopping_.signal();
  if (capture_) {
    capture_->wake();
  }
  join(opener_);
  join(drainer_);
  sighted_.close();
  join(probe_thread_);
  Events changes;
  probe_events_.take(changes, {});
  events_.push(std::move(changes));
  events_.close();
  join(record_thread_);
  unnamed_.close();
  join(name_thread_);
  rows_.close();
  join(store_thread_);
}

Rows Pipeline::final_counters() const {
  const pp_counters kernel = programs_.counters();
  const CaptureLosses own = capture_ ? capture_->losses() : CaptureLosses();
  Rows rows{.facts = {{fact::kKernel, kernel_release()}}};
  const auto add = [&rows](std::string_view name, std::string_view reason, auto value) {
    rows.counters.push_back({fmt::format("{}{}", name, reason), static_cast<int64_t>(value)});
  };
  add(counter::kStartUnixNs, "", (start_.load() + now(CLOCK_REALTIME) - now()).count());
  add(counter::kPeriodNs, "", period_.count());
  add(counter::kCpus, "", online_cpus().size());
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
  add(counter::kLostEvents, "untracked_threads", kernel.threads_untracked);
  add(counter::kDegraded, "stacks_dropped", own.stacks_dropped);
  add(counter::kDegraded, "late_events", own.late_events);
  add(counter::kDegraded, "throttles", own.throttles);
  add(counter::kDegraded, "cpus_joined", own.cpus_joined);
  return rows;
}

void Pipeline::finish() {
  stop();
  workers_.rethrow_failure();
  output_(final_counters());
}

}  // namespace phaseprof
