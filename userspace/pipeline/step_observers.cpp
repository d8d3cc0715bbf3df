#include "pipeline/step_observers.h"

namespace phaseprof {

StepObservers::StepObservers(WatchOptions options, bool is_one_build, ProcessTable& processes,
                             StepTracker& steps, RootTable& roots, Rows& rows)
    : watches_files_(options.files),
      is_one_build_(is_one_build),
      processes_(processes),
      steps_(steps),
      rows_(rows),
      real_paths_(roots) {
  if (options.waits) {
    waits_.emplace(
        [&steps](ProcessKey process) { return steps.may_join_step(process) != nullptr; });
  }
}

GraphTracker* StepObservers::graph_of(std::optional<BuildId> build) {
  if (!watches_files_ || (!is_one_build_ && !build)) {
    return nullptr;
  }
  const BuildId id = build.value_or(BuildId{});
  if (const auto found = graphs_.find(id); found != graphs_.end()) {
    return &found->second;
  }
  if (!is_one_build_ && !steps_.builds().is_open(id)) {
    return nullptr;
  }
  const auto resolve = [this](const Process& process, std::string directory) {
    real_paths_.resolve(process, directory);
    return directory;
  };
  return &graphs_.try_emplace(id, steps_, resolve, rows_, last_path_).first->second;
}

size_t StepObservers::size() const {
  size_t entries = waits_ ? waits_->size() : 0;
  for (const auto& [id, graph] : graphs_) {
    entries += graph.size();
  }
  return entries;
}

void StepObservers::add(FileUsesEvent event) {
  if (event.losses_since) {
    for (auto& [id, graph] : graphs_) {
      graph.note_losses(*event.losses_since);
    }
  }
  if (!event.uses.empty()) {
    early_uses_.push_back(std::move(event.uses));
  }
}

void StepObservers::add(const WaitsEvent& event) {
  early_waits_.insert(early_waits_.end(), event.waits.begin(), event.waits.end());
}

void StepObservers::apply(FileAccess& use) {
  const Process* process = processes_.find(use.process);
  GraphTracker* graph = graph_of(process != nullptr ? process->exec.build_id : std::nullopt);
  if (!is_one_build_ && !use.path.empty()) {
    sent_paths_.remember(use);
  } else if (!is_one_build_ && graph != nullptr && !graph->knows_path_of(use)) {
    use.path = sent_paths_.path_of(use);
  }
  if (graph != nullptr) {
    graph->use(process, use);
  }
}

// The lists are in the order of their rings, which is nearly that of their times. Each record's
// time was read before it took its place there, so none is held up past the end of its own process.
void StepObservers::catch_up(Nanos time) {
  while (!early_uses_.empty() && early_uses_.front()[next_use_].time <= time) {
    apply(early_uses_.front()[next_use_]);
    if (++next_use_ == early_uses_.front().size()) {
      early_uses_.pop_front();
      next_use_ = 0;
    }
  }
  for (; !early_waits_.empty() && early_waits_.front().time <= time; early_waits_.pop_front()) {
    if (waits_) {
      waits_->add(early_waits_.front());
    }
  }
}

void StepObservers::begin_process(const Process& process, Nanos time, const StartEvent& start,
                                  bool is_launcher) {
  if (GraphTracker* graph = graph_of(process.exec.build_id)) {
    const bool is_seen_from_start = is_launcher || start.kind == StartEvent::Kind::kFork;
    graph->begin_process(process, start.parent, is_seen_from_start);
    if (!is_one_build_ && !is_seen_from_start) {
      graph->note_late_start();
    }
  }
  if (waits_) {
    waits_->begin_process(process, start.parent, time);
  }
}

void StepObservers::end_launch(const Process& process) {
  if (waits_) {
    waits_->restart(process.key);
  }
}

void StepObservers::end_process(const Process& process, Nanos time, const EndEvent& end) {
  if (GraphTracker* graph = graph_of(process.exec.build_id)) {
    graph->end_process(process, time, end.has_lost_files);
  }
  if (waits_) {
    waits_->end_process(process, time, end.brief_waits, steps_.may_join_step(process.key));
  }
}

Nanos StepObservers::own_part(const Process& process, Interval wait, Blocker blocker) const {
  return waits_ ? waits_->own_part(process.key, wait, blocker) : Nanos();
}

void StepObservers::complete_rows() {
  for (; completed_drivers_ < rows_.drivers.size(); ++completed_drivers_) {
    if (waits_) {
      waits_->end_driver(rows_.drivers[completed_drivers_]);
    }
  }
  for (; completed_steps_ < rows_.steps.size(); ++completed_steps_) {
    if (GraphTracker* graph = graph_of(rows_.steps[completed_steps_].build_id)) {
      graph->end_step(rows_.steps[completed_steps_]);
    }
    if (waits_) {
      waits_->end_step(rows_.steps[completed_steps_]);
    }
  }
}

void StepObservers::tend(bool is_last) {
  complete_rows();
  for (auto at = graphs_.begin(); at != graphs_.end();) {
    const bool has_ended = !is_one_build_ && !steps_.builds().is_open(at->first);
    at->second.tend(is_last || has_ended);
    at = has_ended ? graphs_.erase(at) : std::next(at);
  }
  if (waits_) {
    waits_->tend();
  }
}

}  // namespace phaseprof
