#pragma once

#include <atomic>
#include <vector>

#include "base/mutex.h"
#include "pipeline/pipeline.h"
#include "service/build_keeper.h"
#include "service/live_profiles.h"
#include "service/window_archive.h"

namespace phaseprof {

// The part of the config that a reload applies.
struct RunOptions {
  PipelineOptions pipeline;  // Without its target, which is looked up from `cgroup`.
  std::string cgroup;        // Empty for the whole host.
  Nanos window{};
  Retention retention;
  size_t max_series = 0;
  BuildConfig builds;
};

// What outlives each pipeline, and gets its results.
struct RunOutputs {
  Metrics& metrics;
  LiveProfiles& profiles;
  WindowArchive& archive;
  BuildKeeper& builds;
  const Log& log;
};

// One pipeline of the service, from its start until another replaces it, and its window in
// progress.
//
// Ids and times mean something only within one pipeline, so the outputs take one pipeline's batches
// at a time. A run therefore holds its batches back until release_batches() is called, which is
// done once the run before it has finished.
class PipelineRun {
 public:
  // Does the slow part of starting. Nothing is observed until pipeline().start() is called.
  PipelineRun(const RunOptions& options, const Target& target, const RunOutputs& outputs);
  PipelineRun(const PipelineRun&) = delete;
  PipelineRun& operator=(const PipelineRun&) = delete;
  ~PipelineRun();

  Pipeline& pipeline() { return pipeline_; }

  // Any thread may call these three.
  void release_batches();
  // When the pipeline last produced a batch.
  Nanos last_batch_time() const { return last_batch_time_; }
  // The highest id of any kind that it has given out.
  uint32_t highest_id() const { return highest_id_; }

  // Writes the last window. If one of the pipeline's threads has failed, it logs why, and saves as
  // much of the window as had arrived.
  void finish();

 private:
  enum class Gate : uint8_t { kHolding, kReleased, kDiscarding };
  // A window stays kChanging, and cannot be trusted, if the store thread fails while changing it.
  enum class WindowState : uint8_t { kEmpty, kChanging, kFilling };

  void observe(const Batch& batch);  // On the pipeline's count thread.
  void store(Batch batch);           // On its store thread.
  void store_window();
  void save_unfinished_window();

  RunOptions options_;
  RunOutputs outputs_;
  Window window_;
  WindowState window_state_ = WindowState::kEmpty;
  std::atomic<int64_t> unstored_batches_ = 0;
  std::atomic<Nanos> last_batch_time_;
  std::atomic<uint32_t> highest_id_ = 0;

  Mutex mutex_;
  Condition gate_changed_;
  Gate gate_ ABSL_GUARDED_BY(mutex_) = Gate::kHolding;
  std::vector<Batch> held_for_metrics_ ABSL_GUARDED_BY(mutex_);

  Pipeline pipeline_;  // It is last, so that its threads end before anything else is destroyed.
};

}  // namespace phaseprof
