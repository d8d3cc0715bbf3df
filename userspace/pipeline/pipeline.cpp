#include "pipeline/pipeline.h"

#include <future>

#include "base/text.h"
#include "base/version.h"
#include "capture/cpu_timer.h"
#include "capture/requirements.h"
#include "model/keys.h"
#include "pipeline/drain_stage.h"
#include "pipeline/open_stage.h"
#include "pipeline/output_stages.h"
#include "pipeline/probe_stage.h"
#include "pipeline/record_stage.h"
#include "pipeline/sizes.h"

namespace phaseprof {
namespace {

bool has_calls(const PipelineOptions& options) {
  return std::ranges::count(options.probes.markers.markers, MarkerKind::kCalls, &Marker::kind) > 0;
}

BufferSizes buffer_sizes(const PipelineOptions& options) {
  return phaseprof::buffer_sizes(online_cpus().size(), options.period, has_calls(options));
}

// Whether BPF can filter the samples for `--scope`. It cannot if the phase is a tool's whole run,
// because no probe marks that.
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
          .file_ring_bytes = options.watch.files ? sizes.file_ring_bytes : 0,
          .wait_ring_bytes = options.watch.waits ? sizes.wait_ring_bytes : 0,
          .wait_stacks = options.watch.wait_stacks,
          .has_focus = has_focus(options),
          .markers = probes.header_markers || probes.allocations || !probes.markers.markers.empty(),
          .allocations = probes.allocations,
          .progress = options.progress_interval.has_value(),
          .variables = options.owners.variables};
}

void wait_for_end(std::jthread& thread) {
  if (thread.joinable()) {
    thread.join();
  }
}

}  // namespace

struct Pipeline::Stages {
  Stages(const PipelineOptions& options, PipelinePlugins plugins)
      : shared{options, std::move(plugins), Programs(program_options(options))} {}

  Shared shared;
  CountStage count{shared};
  NameStage name{shared};
  StoreStage store{shared};
  OpenStage open{shared};
  ProbeStage probe{shared};
  std::optional<RecordStage> record;
  std::optional<DrainStage> drain;

  std::jthread drain_thread;
  std::jthread open_thread;
  std::jthread probe_thread;
  std::jthread record_thread;
  std::jthread count_thread;
  std::jthread name_thread;
  std::jthread store_thread;
};

Pipeline::Pipeline(const PipelineOptions& options, PipelinePlugins plugins)
    : stages_(std::make_unique<Stages>(options, std::move(plugins))) {
  Shared& shared = stages_->shared;
  Prober& prober = stages_->probe.prober();
  std::future<void> loaded = std::async(std::launch::async, [&shared] { shared.programs.load(); });
  prober.plan_known_files();
  loaded.get();
  prober.arm_planned();
  stages_->record.emplace(shared, has_calls(options) ? prober.call_cost() : std::nullopt,
                          prober.compiler_code());
  shared.queues.notes.push_quietly({.facts = {{fact::kKernel, kernel_release()},
                                              {fact::kMachine, std::string(kMachineName)},
                                              {fact::kVersion, version()}}});
}

Pipeline::~Pipeline() {
  stop();
}

void Pipeline::start() {
  using Urgency = Workers::Urgency;
  Stages& all = *stages_;
  Shared& shared = all.shared;
  const auto run = [&shared](const char* name, Urgency urgency, auto& stage) {
    return shared.workers.start(name, urgency, [&stage] { stage.run(); });
  };
  shared.status.start = now();
  all.drain.emplace(shared, buffer_sizes(shared.options).queue_bytes);
  try {
    all.drain_thread = run("drain", Urgency::kHigh, *all.drain);
    all.open_thread = run("open", Urgency::kHigh, all.open);
    all.record_thread = run("record", Urgency::kHigh, *all.record);
    all.count_thread = run("count", Urgency::kHigh, all.count);
    all.name_thread = run("name", Urgency::kNormal, all.name);
    all.store_thread = run("store", Urgency::kNormal, all.store);
    all.probe.prober().attach_all_running();
    if (shared.options.target_is_launcher) {
      shared.status.start = now();
    }
    all.probe_thread = run("probe", Urgency::kNormal, all.probe);
  } catch (...) {
    stop();
    throw;
  }
}

void Pipeline::retarget(const Target& target) const {
  stages_->shared.programs.follow_cgroup(target.cgroup_id);
}

Nanos Pipeline::start_time() const {
  return stages_->shared.status.start;
}

pp_counters Pipeline::counters() const {
  return stages_->shared.programs.counters();
}

size_t Pipeline::probes() const {
  return stages_->shared.status.probe_sites;
}

int Pipeline::failure_descriptor() const {
  return stages_->shared.workers.failure_descriptor();
}

std::vector<SampledPhaseRow> Pipeline::sampled_phases() const {
  return stages_->probe.prober().sampled_phases();
}

void Pipeline::stop_following() {
  stages_->shared.status.is_stopping = true;
  stages_->shared.status.stopping.signal();
  if (stages_->drain) {
    stages_->drain->wake();
  }
  wait_for_end(stages_->drain_thread);
}

// Each thread ends once those that feed it have.
void Pipeline::stop() {
  Stages& all = *stages_;
  Queues& queues = all.shared.queues;
  stop_following();
  wait_for_end(all.open_thread);
  // The record thread waits for the probe thread, which may never have started.
  if (!all.probe_thread.joinable() && !all.shared.status.probing_done.try_wait()) {
    all.shared.status.probing_done.count_down();
  }
  queues.events.close();
  wait_for_end(all.record_thread);
  queues.probe_tasks.close();
  wait_for_end(all.probe_thread);
  queues.uncounted.close();
  wait_for_end(all.count_thread);
  queues.unnamed.close();
  wait_for_end(all.name_thread);
  queues.named.close();
  wait_for_end(all.store_thread);
}

void Pipeline::finish() {
  stop();
  stages_->shared.workers.rethrow_failure();
}

}  // namespace phaseprof
