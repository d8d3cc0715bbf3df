#include "service/pipeline_run.h"

#include <malloc.h>

#include <algorithm>

#include "service/target_watch.h"
#include "service/window_cutter.h"

namespace phaseprof {
namespace {

std::vector<std::string> owner_labels(const OwnerRules& rules) {
  std::vector<std::string> labels = rules.labels;
  std::erase_if(labels, [&rules](const std::string& label) {
    return std::ranges::count(rules.details, label) != 0;
  });
  std::ranges::move(rules.cgroup_labels(), std::back_inserter(labels));
  return labels;
}

PipelineOptions with_target(PipelineOptions options, const Target& target) {
  options.target = target;
  return options;
}

// Looks at every table whose rows have an id, so that a new table is covered without a change here.
uint32_t highest_id_in(Rows& rows) {
  uint32_t highest = 0;
  const auto look_at = [&highest]<typename Row>(const std::vector<Row>& table) {
    if constexpr (requires(Row row) { row.id; }) {
      for (const Row& row : table) {
        highest = std::max(highest, raw(row.id));
      }
    }
  };
  std::apply([&look_at](const auto&... table) { (look_at(table), ...); }, rows.tables());
  return highest;
}

}  // namespace

PipelineRun::PipelineRun(const RunOptions& options, const Target& target, const RunOutputs& outputs)
    : options_(options),
      outputs_(outputs),
      window_(target_text(options.cgroup)),
      pipeline_(with_target(options.pipeline, target),
                {[this](Batch batch) { store(std::move(batch)); },
                 [this](const std::string& warning) { outputs_.log("warning: " + warning); },
                 [this](const Batch& batch) { observe(batch); }, WindowCutter(options.window)}) {
  window_.set_sampled_phases(pipeline_.sampled_phases());
}

PipelineRun::~PipelineRun() {
  const Lock lock(mutex_);
  gate_ = gate_ == Gate::kHolding ? Gate::kDiscarding : gate_;
  gate_changed_.notify_all();
}

void PipelineRun::release_batches() {
  const Lock lock(mutex_);
  outputs_.archive.begin_recording();
  outputs_.metrics.begin_run(options_.max_series, owner_labels(options_.pipeline.owners),
                             options_.pipeline.owners.details);
  for (const Batch& batch : std::exchange(held_for_metrics_, {})) {
    outputs_.metrics.observe(batch);
  }
  gate_ = Gate::kReleased;
  gate_changed_.notify_all();
}

// This thread must not wait, so it keeps copies. They are bounded, because the pipeline stops
// making batches when too many are waiting for store().
void PipelineRun::observe(const Batch& batch) {
  const Lock lock(mutex_);
  if (gate_ == Gate::kReleased) {
    outputs_.metrics.observe(batch);
  } else {
    held_for_metrics_.push_back(batch);
  }
  last_batch_time_ = now();
  ++unstored_batches_;
}

void PipelineRun::store(Batch batch) {
  {
    const Lock lock(mutex_);
    const auto is_decided = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return gate_ != Gate::kHolding;
    };
    while (!gate_changed_.wait_for(mutex_, std::chrono::hours(1), is_decided)) {
    }
    if (gate_ == Gate::kDiscarding) {
      return;
    }
  }
  highest_id_ = std::max({highest_id(), highest_id_in(batch.rows), highest_id_in(batch.open)});
  const bool ends_window = batch.ends_window;
  window_state_ = WindowState::kChanging;
  --unstored_batches_;
  window_.add(std::move(batch));
  outputs_.profiles.offer(window_, ends_window);
  if (ends_window) {
    store_window();
  }
  window_state_ = ends_window ? WindowState::kEmpty : WindowState::kFilling;
}

void PipelineRun::store_window() {
  if (const std::optional<Recording> stored = outputs_.archive.store(window_, options_.retention)) {
    outputs_.builds.add(*stored, options_.builds);
  }
  malloc_trim(0);
}

// A failed thread passes nothing on, so the window may never have been told to end. The batches
// that did reach it fit together, and are worth keeping.
void PipelineRun::save_unfinished_window() {
  try {
    if (window_state_ == WindowState::kFilling) {
      outputs_.profiles.offer(window_, true);
      store_window();
    } else if (window_state_ == WindowState::kChanging || unstored_batches_ > 0) {
      outputs_.archive.count_lost("recording failed");
    }
  } catch (const std::exception& error) {
    outputs_.archive.count_lost(std::string("it could not be completed: ") + error.what());
  }
}

void PipelineRun::finish() {
  try {
    pipeline_.finish();
  } catch (const std::exception& error) {
    outputs_.log(std::string("warning: recording failed: ") + error.what());
    save_unfinished_window();
  }
}

}  // namespace phaseprof
