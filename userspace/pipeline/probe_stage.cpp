#include "pipeline/probe_stage.h"

namespace phaseprof {
namespace {

// Each holds a descriptor.
constexpr uint64_t kMaxWaitingFiles = 1024;
// Each sighting wakes two threads, so a file that stays is not announced again for this long.
constexpr Nanos kMutedTime = std::chrono::seconds(20);
static_assert(kMutedTime < Prober::kIdleTime);

}  // namespace

ProbeStage::ProbeStage(const ProbeOptions& options, const Programs& programs, FileTable& files,
                       ProbedFiles::Report report, Prober::Warn warn)
    : programs_(programs),
      files_(files),
      prober_(options, programs, files.roots().own(), std::move(report), std::move(warn)) {}

void ProbeStage::sight(Fd file, const Sighting& sighting) {
  if (files_queued_ - files_planned_ < kMaxWaitingFiles) {
    ++files_queued_;
    queue_.push(
        Sighted{std::move(file), files_.roots().find(sighting.root, sighting.tid), sighting});
  }
}

void ProbeStage::handle(Sighted& sighted) {
  prober_.sight(std::move(sighted.file), std::exchange(sighted.root, {}), sighted.sighting.uid);
  if (files_.will_stay(sighted.sighting)) {
    programs_.mute(sighted.sighting, now() + kMutedTime);
  }
  ++files_planned_;
}

void ProbeStage::handle(const ProbeRequests& requests) {
  for (const auto& [version, path, root_key, pid, uid] : requests.executables) {
    const std::shared_ptr<const Root> root = files_.roots().find(root_key, pid);
    if (Fd file = files_.open_by_path(version, root, path)) {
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

void ProbeStage::run(Nanos interval, const std::function<void()>& on_turn) {
  sites_ = prober_.sites();
  for (std::vector<std::variant<Sighted, ProbeRequests>> tasks; queue_.take(tasks, interval);) {
    for (auto& task : tasks) {
      std::visit([this](auto& each) { handle(each); }, task);
    }
    prober_.tend();
    sites_ = prober_.sites();
    gate_restarts_ = prober_.gate_restarts();
    on_turn();
  }
  prober_.finish();
}

}  // namespace phaseprof
