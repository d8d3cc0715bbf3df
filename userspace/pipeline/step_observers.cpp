#include "pipeline/step_observers.h"

namespace phaseprof {

StepObservers::StepObservers(WatchOptions options, ProcessTable& processes, StepTracker& steps,
                             RootTable& roots, Rows& rows)
    : processes_(processes), steps_(steps), rows_(rows), real_paths_(roots) {
  if (options.files) {
    graph_.emplace(
        steps,
        [this](const Process& process, const std::string& directory) {
          return real_paths_.resolve(process, directory);
        },
        rows);
  }
  if (options.waits) {
    waits_.emplace(
        [&steps](ProcessKey process) { return steps.may_join_step(process) != nullptr; });
  }
}

void StepObservers::add(FileUsesEvent event) {
  if (graph_ && event.losses_since) {
    graph_->note_losses(*event.losses_since);
  }
  std::ranges::move(event.uses, std::back_inserter(early_uses_));
}

void StepObservers::add(const WaitsEvent& event) {
  early_waits_.insert(early_waits_.end(), event.waits.begin(), event.waits.end());
}

// The lists are in the order of their rings, which is nearly that of their times. Each record's
// time was read before it took its place there, so none is held up past the end of its own process.
void StepObservers::catch_up(Nanos time) {
  for (; !early_uses_.empty() && early_uses_.front().time <= time; early_uses_.pop_front()) {
    const FileAccess& use = early_uses_.front();
    if (graph_) {
      graph_->use(processes_.find(use.process), use);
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
  if (graph_) {
    graph_->begin_process(process, start.parent,
                          is_launcher || start.kind == StartEvent::Kind::kFork);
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
  if (graph_) {
    graph_->end_process(process, time, end.has_lost_files);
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
    if (graph_) {
      graph_->end_step(rows_.steps[completed_steps_]);
    }
    if (waits_) {
      waits_->end_step(rows_.steps[completed_steps_]);
    }
  }
}

void StepObservers::tend(bool is_last) {
  complete_rows();
  if (graph_) {
    graph_->tend(is_last);
  }
  if (waits_) {
    waits_->tend();
  }
}

}  // namespace phaseprof
