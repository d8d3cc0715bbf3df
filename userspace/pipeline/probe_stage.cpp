#include "pipeline/probe_stage.h"

#include <absl/cleanup/cleanup.h>

namespace phaseprof {
namespace {

// Each sighting wakes two threads, so a file that stays is not announced again for this long.
constexpr Nanos kMutedTime = std::chrono::seconds(20);
static_assert(kMutedTime < Prober::kIdleTime);
constexpr Nanos kCensusInterval = std::chrono::minutes(1);
// Asking for progress visits every thread on the host, and an idle target has next to none to
// report.
constexpr int kDozingProgressIntervals = 8;

}  // namespace

ProbeStage::ProbeStage(Shared& shared)
    : shared_(shared),
      prober_(
          shared.options.probes, shared.programs, shared.files.roots().own(),
          [this](const ProbeEvent& change) { report(change); },
          [this](const std::string& text) { shared_.warn(text); }) {}

void ProbeStage::report(const ProbeEvent& change) {
  Queues& queues = shared_.queues;
  (change.kind == ProbeEvent::Kind::kPlanned ? queues.plans : queues.probe_events)
      .push_quietly(std::make_unique<Event>(Event{.time = now(), .what = change}));
}

void ProbeStage::handle(SightedFile& sighted) {
  prober_.sight(std::move(sighted.file), std::exchange(sighted.root, {}), sighted.sighting.uid);
  if (shared_.files.will_stay(sighted.sighting)) {
    shared_.programs.mute(sighted.sighting, now() + kMutedTime);
  }
  ++shared_.status.files_planned;
}

void ProbeStage::handle(const ProbeRequests& requests) {
  for (const auto& [version, path, root_key, pid, uid] : requests.executables) {
    const std::shared_ptr<const Root> root = shared_.files.roots().find(root_key, pid);
    if (Fd file = shared_.files.open_by_path(version, root, path)) {
      prober_.sight(std::move(file), root, uid);
    } else {
      prober_.sight_lost(path, version.inode.number);
    }
  }
  for (const int pid : requests.running) {
    prober_.attach_running(pid);
  }
  if (!requests.throttled.empty()) {
    prober_.retire({requests.throttled.begin(), requests.throttled.end()});
  }
}

void ProbeStage::ask_for_progress_if_due() {
  const std::optional<Nanos>& interval = shared_.options.progress_interval;
  const int intervals = shared_.status.is_dozing ? kDozingProgressIntervals : 1;
  if (interval && now() - last_progress_ >= *interval * intervals && !shared_.status.is_stopping) {
    last_progress_ = now();
    shared_.programs.report_progress();
  }
}

// Lists the processes that the kernel still follows. Without that, a process whose exit event was
// lost would be kept for ever.
void ProbeStage::take_census_if_due() {
  const uint64_t losses =
      shared_.programs.counters().events_lost + shared_.status.losses().events_queue_full;
  const Nanos since = now();
  if (std::exchange(known_losses_, losses) == losses && since < next_census_) {
    return;
  }
  next_census_ = since + kCensusInterval;
  std::optional<std::vector<ProcessKey>> processes = shared_.programs.processes();
  // Once following has stopped the kernel's list empties, and the exits may not all be in yet.
  if (processes && !shared_.status.is_stopping) {
    shared_.queues.probe_events.push_quietly(std::make_unique<Event>(
        Event{.time = now(), .what = CensusEvent{std::move(*processes), since}}));
  }
}

void ProbeStage::run() {
  Status& status = shared_.status;
  absl::Cleanup when_done = [&status] { status.probing_done.count_down(); };
  next_census_ = now() + kCensusInterval;
  status.probe_sites = prober_.sites();
  std::vector<std::variant<SightedFile, ProbeRequests>> tasks;
  const Pace& pace = shared_.options.pace;
  while (shared_.queues.probe_tasks.take(tasks, status.is_dozing ? pace.doze() : pace.probe())) {
    for (auto& task : tasks) {
      std::visit([this](auto& each) { handle(each); }, task);
    }
    prober_.tend();
    status.probe_sites = prober_.sites();
    status.gate_restarts = prober_.gate_restarts();
    ask_for_progress_if_due();
    take_census_if_due();
  }
  prober_.finish();
  // The kernel takes a while to remove probes, and the other threads can finish meanwhile.
  std::move(when_done).Invoke();
  prober_.remove_probes();
}

}  // namespace phaseprof
