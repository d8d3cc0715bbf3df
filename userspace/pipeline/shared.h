// Everything that the pipeline's threads share. Each stage is a class that one thread owns, and
// other threads reach it only through these queues. docs/architecture.md has a diagram.
#pragma once

#include <atomic>
#include <latch>
#include <variant>

#include "base/channel.h"
#include "capture/capture.h"
#include "capture/programs.h"
#include "files/file_table.h"
#include "pipeline/options.h"
#include "pipeline/workers.h"
#include "steps/response_files.h"

namespace phaseprof {

// A file that the target was seen to run, which may need probes.
struct SightedFile {
  Fd file;
  std::shared_ptr<const Root> root;
  Sighting sighting;
};

// One turn of the drain stage. It is sent even without events, as it is the record stage's clock.
struct DrainedEvents {
  Events events;
  Nanos until{};  // All events before this time have now been sent.
};

struct UnnamedBatch {
  Batch batch;
  NameRequests requests;
};

struct Queues {
  Channel<DrainedEvents> events;                                  // From drain to record.
  Channel<UnnamedBatch> uncounted;                                // From record to count.
  Channel<UnnamedBatch> unnamed;                                  // From count to name.
  Channel<Batch> named;                                           // From name to store.
  Channel<std::variant<SightedFile, ProbeRequests>> probe_tasks;  // From open and record to probe.
  Channel<std::unique_ptr<Event>> probe_events;  // From probe to drain, which puts them in order.
  Channel<std::unique_ptr<Event>> plans;  // From probe to record, overtaking the queued events.
  Channel<Rows> notes;                    // From any thread to record: facts and warnings.
};

// Figures that one stage publishes for the others. They bound the queues, or end up in counters.
struct Status {
  std::atomic<Nanos> start = now();
  std::atomic<bool> is_stopping = false;
  Wakeup stopping;  // Is signalled when is_stopping is set.

  std::atomic<int64_t> freed_event_bytes = 0;  // Since the drain stage last looked.
  std::atomic<bool> is_event_queue_filling = false;
  std::atomic<bool> is_dozing = false;     // See Pace.
  std::atomic<Nanos> hurry_until;          // See Recorder::hurry_until().
  std::atomic<size_t> unstored_bytes = 0;  // Of the batches that the output has yet to take.

  std::atomic<uint64_t> files_queued = 0;
  std::atomic<uint64_t> files_planned = 0;
  std::atomic<size_t> probe_sites = 0;
  std::atomic<int64_t> gate_restarts = 0;
  std::latch probing_done{1};

  CaptureLosses losses() {
    const Lock lock(mutex_);
    return losses_;
  }
  void set_losses(const CaptureLosses& losses) {
    const Lock lock(mutex_);
    losses_ = losses;
  }

 private:
  Mutex mutex_;
  CaptureLosses losses_ ABSL_GUARDED_BY(mutex_);
};

struct Shared {
  const PipelineOptions options;
  const PipelinePlugins plugins;
  // The headers of these three say which of their methods any thread may call.
  Programs programs;
  FileTable files{options.target.owner ? std::optional(Confinement::of_process(
                                             options.target.pid, *options.target.owner))
                                       : std::nullopt};
  ResponseFiles response_files{files.roots()};

  Queues queues;
  Status status;
  Workers workers;

  void warn(const std::string& text) {
    plugins.warn(text);
    queues.notes.push_quietly({.warnings = {{text}}});
  }
};

}  // namespace phaseprof
