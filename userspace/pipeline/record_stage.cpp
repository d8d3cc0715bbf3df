#include "pipeline/record_stage.h"

#include "capture/decode.h"
#include "capture/limits.h"
#include "files/contents.h"
#include "model/row_edits.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

// Past this the stage waits for the disk. The queue of events then fills, and counts its losses.
constexpr size_t kMaxUnstoredBytes = size_t{64} << 20;
// An open file keeps its file system from being unmounted, so idle ones are looked for this often.
constexpr Nanos kTendInterval = 500ms;
constexpr Nanos kLongestWaitForPlan = 3s;

RecorderOptions recorder_options(const PipelineOptions& options, std::optional<Nanos> call_cost,
                                 std::shared_ptr<const CompilerCode> compiler_code) {
  StepOptions steps = options.steps;
  steps.cpu_quota = limits_of(options.target).cpu_quota;
  steps.builds.limits_of = [](int pid) -> BuildOptions::Limits {
    const TargetLimits limits = limits_of({.kind = Target::Kind::kTree, .pid = pid});
    return {limits.cpus, limits.memory_bytes, limits.cpu_quota};
  };
  return {.period = options.period,
          .tool_rules = options.probes.markers.tools,
          .owners = options.owners,
          .steps = steps,
          .gets_progress = options.progress_interval.has_value(),
          .keeps_code = options.keeps_code,
          .compiler_code = options.probes.causes ? std::move(compiler_code) : nullptr,
          .launcher_pid = options.target_is_launcher ? options.target.pid : 0,
          .scope = options.scope,
          .calls = options.calls,
          .call_cost = call_cost.value_or(Nanos()),
          .watch = options.watch};
}

}  // namespace

RecordStage::RecordStage(Shared& shared, std::optional<Nanos> call_cost,
                         std::shared_ptr<const CompilerCode> compiler_code)
    : shared_(shared),
      counters_(shared, call_cost),
      recorder_(recorder_options(shared.options, call_cost, std::move(compiler_code)), shared.files,
                [&shared](int tid) { return try_read_proc(shared.files.guard(), tid, "maps"); }) {}

void RecordStage::apply_all(Channel<std::unique_ptr<Event>>& queue) {
  Events events;
  queue.take(events, {});
  for (const std::unique_ptr<Event>& event : events) {
    recorder_.apply(*event);
  }
}

// The first run of a tool can have estimated phases only if its plan is known when its samples are
// unwound. So this thread waits for files that have been sighted, while the queue has room.
void RecordStage::wait_for_plans() {
  const Status& status = shared_.status;
  const Nanos deadline = now() + kLongestWaitForPlan;
  const uint64_t queued = status.files_queued;
  for (uint64_t planned = status.files_planned;
       planned < queued && planned + 1 != overdue_plan_ && !status.is_event_queue_filling;
       planned = status.files_planned) {
    overdue_plan_ = now() < deadline ? overdue_plan_ : planned + 1;
    std::this_thread::sleep_for(1ms);
  }
  apply_all(shared_.queues.plans);
}

void RecordStage::send_batch(Nanos time, bool is_last) {
  Batch batch = shared_.plugins.cut(recorder_, shared_.status.start, time, is_last);
  counters_.add_to(batch.totals);
  for (const WarningRow& warning : batch.rows.warnings) {
    shared_.plugins.warn(warning.text);
  }
  std::vector<Rows> notes;
  shared_.queues.notes.take(notes, {});
  for (Rows& rows : notes) {
    append_rows(batch.rows, std::move(rows));
  }
  shared_.status.unstored_bytes += bytes_of(batch.rows);
  NameRequests requests = recorder_.take_name_requests();
  requests.may_wait = !is_last && shared_.options.steps.is_one_build;
  shared_.queues.uncounted.push({std::move(batch), std::move(requests)});
}

void RecordStage::tend_if_due() {
  const Nanos time = now();
  if (time < std::min(next_tending_, next_batch_)) {
    return;
  }
  // Turns come at the drain stage's pace, so the nearest one is taken.
  const Pace& pace = shared_.options.pace;
  next_tending_ = time + kTendInterval;
  if (recorder_.tend(applied_until_) || time >= next_batch_) {
    next_batch_ = time + pace.batch - pace.drain() / 2;
    send_batch(applied_until_, false);
  }
}

void RecordStage::run() {
  const Pace& pace = shared_.options.pace;
  applied_until_ = now();
  next_batch_ = now() + pace.batch;
  next_tending_ = now() + kTendInterval;
  for (std::vector<DrainedEvents> turns; shared_.queues.events.take(turns, kNoTimeout);) {
    wait_for_plans();
    for (auto& [events, until] : turns) {
      for (std::unique_ptr<Event>& event : events) {
        applied_until_ = std::max(applied_until_, event->time);
        shared_.status.freed_event_bytes += static_cast<int64_t>(bytes_of(*event));
        if (auto* command = std::get_if<CommandEvent>(&event->what)) {
          shared_.response_files.expand(*event, *command);
        }
        recorder_.apply(*event);
        event.reset();
        // Batches go on during a long queue, or it would look like a hang.
        tend_if_due();
      }
      applied_until_ = std::max(applied_until_, until);
    }
    shared_.status.hurry_until = recorder_.hurry_until();
    if (ProbeRequests requests = recorder_.take_probe_requests(); !requests.is_empty()) {
      shared_.queues.probe_tasks.push(std::move(requests));
    }
    tend_if_due();
    while (shared_.status.unstored_bytes > kMaxUnstoredBytes && !shared_.workers.has_failed()) {
      std::this_thread::sleep_for(pace.drain());
    }
  }
  finish();
}

// Whether the last runs lack phases is known only once the prober has looked at their files.
void RecordStage::finish() {
  shared_.queues.probe_tasks.close();
  shared_.status.probing_done.wait();
  wait_for_plans();
  apply_all(shared_.queues.probe_events);
  recorder_.finish(now());
  send_batch(now(), true);
}

}  // namespace phaseprof
