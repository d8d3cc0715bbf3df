// Keeps one pipeline recording the target, whatever happens to the pipeline or to the target.
//
// A pipeline is replaced at a reload, when one of its threads fails, and before its 32-bit ids can
// wrap. Each time the steps are the same, and the target is unobserved only between the second and
// the third:
//
//   1. Build the new pipeline while the old one records. This is slow, and may fail harmlessly.
//   2. Stop the old pipeline from following the target.
//   3. Start the new one, which adopts whatever is running.
//   4. On a thread of its own, let the old one write its last window, and then release the new
//      one's batches to the metrics and the windows.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <thread>

#include "service/pipeline_run.h"
#include "service/target_watch.h"

namespace phaseprof {

// The service's main thread owns it.
class RunSupervisor {
 public:
  explicit RunSupervisor(const RunOutputs& outputs);

  // Records with these options from now on. If it throws, recording goes on with the old ones.
  void start(const RunOptions& options);
  // Waits until `other` is readable, something here needs attention or the time is up. It then
  // follows the cgroup if that has changed, and replaces the pipeline if that is due.
  void wait_and_tend(const Fd& other, Nanos timeout);
  // Stops recording, and writes the last window.
  void finish();

  // Any thread may ask these. The heartbeat is the last time at which events were being handled.
  Nanos heartbeat() const { return heartbeat_; }
  bool was_recording_within(Nanos duration) const {
    return has_run_ && now() - heartbeat() < duration;
  }
  bool is_target_present() const { return is_target_present_; }
  size_t probes() const { return probes_; }

 private:
  void hand_over(const RunOptions& options, TargetWatch& watch);
  void retire(std::unique_ptr<PipelineRun> next);
  void wait_for_retired();
  void follow_target();
  void report_presence();
  void on_failure();
  void restart();
  void delay_next_restart();

  RunOutputs outputs_;
  uint32_t renewal_id_;
  RunOptions options_;
  std::optional<TargetWatch> watch_;
  std::unique_ptr<PipelineRun> run_;
  std::unique_ptr<PipelineRun> retired_;  // `retiring_` owns it while that thread runs.
  Nanos run_start_{};
  Nanos next_restart_{};  // No restart is tried before this time.
  Nanos restart_delay_{};
  std::string restart_problem_;

  std::atomic<Nanos> heartbeat_;
  std::atomic<bool> has_run_ = false;
  std::atomic<bool> is_target_present_ = true;
  std::atomic<size_t> probes_ = 0;

  std::jthread retiring_;  // It does step 4, and is last so that it ends before the runs do.
};

}  // namespace phaseprof
