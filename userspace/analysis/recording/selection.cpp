#include "analysis/recording/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace phaseprof {
namespace {

constexpr size_t kListedNames = 30;

bool passes(const std::vector<std::string>& globs, std::string_view name) {
  return globs.empty() || matches_any_glob(globs, name);
}

bool is_chosen(const std::vector<std::string>& globs, const StepRow& step) {
  return passes(globs, step.name) || passes(globs, step.source) ||
         std::ranges::count(globs, std::to_string(raw(step.id))) != 0;
}

// Finds the phases of samples. Which sampled phases a frame belongs to is worked out once.
class PhaseFinder {
 public:
  explicit PhaseFinder(const Recording& recording)
      : recording_(recording), by_frame_(map_for<const Rules*>(recording.rows().frames)) {}

  std::vector<SamplePhase> phases_of(const SampleGroup& group) {
    std::vector<const PhaseRow*> instances;
    for (PhaseId id = group.span; id != PhaseId{};) {
      const PhaseRow& phase = recording_.phase(id);
      // A span may outlive the sequence phase that it began in.
      if (phase.tid) {
        instances.push_back(&phase);
      }
      id = phase.parent_id.value_or(PhaseId{});
    }
    if (group.sequence != PhaseId{}) {
      instances.push_back(&recording_.phase(group.sequence));
    }
    std::ranges::sort(instances, {}, &PhaseRow::id);
    std::vector<SamplePhase> phases;
    phases.reserve(instances.size());
    for (const PhaseRow* phase : instances) {
      phases.push_back({&phase->name});
    }
    add_sampled(group, phases);
    return phases;
  }

 private:
  using Rules = std::vector<const SampledPhaseRow*>;

  void add_sampled(const SampleGroup& group, std::vector<SamplePhase>& phases) {
    const auto [tool, is_new] = by_tool_.try_emplace(recording_.exec(group.exec).tool);
    Rules& of_tool = tool->second;
    for (const SampledPhaseRow& rule :
         is_new ? recording_.rows().sampled_phases : std::span<SampledPhaseRow const>()) {
      if (matches_glob(rule.tool, tool->first)) {
        of_tool.push_back(&rule);
      }
    }
    if (of_tool.empty()) {
      return;
    }
    for (const FrameId frame : recording_.stack(group.stack).frames) {
      for (const SampledPhaseRow* rule : rules_of(frame)) {
        const auto has_its_name = [rule](const SamplePhase& each) {
          return *each.name == rule->name;
        };
        if (std::ranges::none_of(phases, has_its_name) && std::ranges::count(of_tool, rule) != 0) {
          phases.push_back({&rule->name, rule});
        }
      }
    }
  }

  const Rules& rules_named(NameId function) {
    const auto [entry, is_new] = by_name_.try_emplace(function);
    for (const SampledPhaseRow& rule : recording_.rows().sampled_phases) {
      if (is_new && matches_glob(rule.function, recording_.name(function))) {
        entry->second.push_back(&rule);
      }
    }
    return entry->second;
  }

  const Rules& rules_of(FrameId frame) {
    const Rules*& known = by_frame_[frame];
    if (known == nullptr) {
      Rules rules;
      for (const SymbolRow& symbol : recording_.symbols(frame)) {
        std::ranges::copy(rules_named(symbol.function), std::back_inserter(rules));
      }
      known = &*distinct_.insert(std::move(rules)).first;
    }
    return *known;
  }

  const Recording& recording_;
  absl::flat_hash_map<std::string_view, Rules> by_tool_;
  absl::flat_hash_map<NameId, Rules> by_name_;
  std::set<Rules> distinct_;
  IdMap<FrameId, const Rules*> by_frame_;
};

// Drops the globs that match the name, and keeps the first few names for the message.
void note_name(std::string_view name, std::vector<std::string>& unmatched,
               std::set<std::string, std::less<>>& names) {
  if (unmatched.empty() || names.contains(name)) {
    return;
  }
  std::erase_if(unmatched, [name](const std::string& glob) { return matches_glob(glob, name); });
  names.emplace(name);
  if (names.size() > kListedNames + 1) {
    names.erase(std::prev(names.end()));
  }
}

}  // namespace

bool Filter::admits(const StepRow& step) const {
  return is_chosen(steps, step) &&
         (stages.empty() || (step.stage && passes(stages, kStageNames.at(raw(*step.stage)))));
}

bool Filter::admits(const Owner& owner, std::optional<BuildId> build) const {
  const auto has = [&owner](const std::string& wanted) {
    const size_t equals = wanted.find('=');
    const auto found = owner.find(wanted.substr(0, equals));
    return found != owner.end() && matches_glob(wanted.substr(equals + 1), found->second);
  };
  return (builds.empty() || (build && std::ranges::count(builds, *build) != 0)) &&
         std::ranges::all_of(owners, has);
}

void FilterCheck::add(const Rows& rows) {
  const auto note_owner = [this](const Owner& owner) {
    for (auto at = owner.begin(); at != owner.end() && !unmatched_.owners.empty(); ++at) {
      note_name(at->first + "=" + at->second, unmatched_.owners, owners_);
    }
  };
  for (const ExecRow& exec : rows.execs) {
    note_owner(exec.owner);
    note_name(exec.tool, unmatched_.tools, tools_);
  }
  for (const PhaseRow& phase : rows.phases) {
    note_name(phase.name, unmatched_.phases, phases_);
  }
  for (const SampledPhaseRow& phase : rows.sampled_phases) {
    note_name(phase.name, unmatched_.phases, phases_);
  }
  for (const StepRow& step : rows.steps) {
    note_owner(step.owner);
    note_name(step.tool, unmatched_.tools, tools_);
    note_name(step.name, unmatched_.steps, steps_);
    if (step.stage) {
      note_name(kStageNames.at(raw(*step.stage)), unmatched_.stages, stages_);
    }
    std::erase_if(unmatched_.steps,
                  [&step](const std::string& glob) { return is_chosen({glob}, step); });
  }
  for (const CallRow& call : rows.calls) {
    note_name(call.tool, unmatched_.tools, tools_);
  }
}

void FilterCheck::require_all_matched() const {
  require_matches("owner", unmatched_.owners, {owners_.begin(), owners_.end()});
  require_matches("step", unmatched_.steps, {steps_.begin(), steps_.end()});
  require_matches("stage", unmatched_.stages, {stages_.begin(), stages_.end()});
  require_matches("tool", unmatched_.tools, {tools_.begin(), tools_.end()});
  require_matches("phase", unmatched_.phases, {phases_.begin(), phases_.end()});
}

void require_matches(std::string_view kind, const std::vector<std::string>& globs,
                     const std::set<std::string_view>& names) {
  for (const std::string& glob : globs) {
    if (std::ranges::any_of(names,
                            [&](std::string_view name) { return matches_glob(glob, name); })) {
      continue;
    }
    std::vector<std::string> listed(names.begin(), names.end());
    if (listed.size() > kListedNames) {
      listed.resize(kListedNames);
      listed.emplace_back("...");
    }
    throw Error(fmt::format("the recording has no {} '{}'", kind, printable(glob)),
                listed.empty() ? "it has none at all" : "choose from " + join(listed, ", "));
  }
}

absl::flat_hash_map<ProcessId, size_t> steps_by_process(std::span<const StepRow* const> steps) {
  absl::flat_hash_map<ProcessId, size_t> positions;
  for (size_t at = 0; at < steps.size(); ++at) {
    for (const ProcessId process : steps[at]->processes) {
      positions[process] = at;
    }
  }
  return positions;
}

Selection::Selection(const Recording& recording, const Filter& filter, Unmatched unmatched)
    : recording_(recording), has_whole_execs_(filter.phases.empty()) {
  if (!filter.is_empty() && unmatched == Unmatched::kThrow) {
    FilterCheck check(filter);
    check.add(recording.rows());
    check.require_all_matched();
  }
  if (recording.is_outline()) {
    for (const SampleGroup& group : recording.samples()) {
      samples_.push_back({group});
    }
  } else {
    select_programs(filter);
  }
  select_steps_and_calls(filter);
}

void Selection::select_steps_and_calls(const Filter& filter) {
  absl::flat_hash_set<ProcessId> processes;
  absl::flat_hash_set<int> pids;
  for (const ExecRow* exec : filter.is_empty() ? std::span<const ExecRow*>() : execs_) {
    processes.insert(exec->process_id);
    pids.insert(recording_.process(exec->process_id).pid);
  }
  for (const StepRow& step : recording_.rows().steps) {
    const auto is_selected = [&processes](ProcessId each) { return processes.contains(each); };
    if (filter.admits(step) && filter.admits(step.owner, step.build_id) &&
        ((has_whole_execs_ && passes(filter.tools, step.tool)) ||
         std::ranges::any_of(step.processes, is_selected))) {
      steps_.push_back(&step);
    }
  }
  std::ranges::stable_sort(steps_, {}, &StepRow::start);
  for (const CallRow& call : recording_.rows().calls) {
    if (passes(filter.tools, call.tool) &&
        ((has_whole_execs_ && !filter.chooses_steps() && filter.owners.empty()) ||
         pids.contains(call.pid))) {
      calls_.push_back(&call);
    }
  }
}

void Selection::select_programs(const Filter& filter) {
  const Recording& recording = recording_;
  const Rows& rows = recording.rows();
  absl::flat_hash_set<ProcessId> of_steps;
  for (const StepRow& step : rows.steps) {
    if (filter.chooses_steps() && filter.admits(step)) {
      of_steps.insert(step.processes.begin(), step.processes.end());
    }
  }
  const auto is_in = [&](ExecId id) {
    const ExecRow& exec = recording.exec(id);
    return passes(filter.tools, exec.tool) && filter.admits(exec.owner, exec.build_id) &&
           (!filter.chooses_steps() || of_steps.contains(exec.process_id));
  };
  for (const PhaseRow& phase : rows.phases) {
    if (is_in(phase.exec_id) &&
        (passes(filter.phases, phase.name) || (phase.parent_id && has(*phase.parent_id)))) {
      phases_.push_back(&phase);
      phase_ids_.insert(phase.id);
      exec_ids_.insert(phase.exec_id);
    }
  }
  PhaseFinder finder(recording);
  for (const SampleGroup& group : recording.samples()) {
    if (!is_in(group.exec)) {
      continue;
    }
    SelectedSamples samples{group, finder.phases_of(group),
                            static_cast<uint32_t>(&group - recording.samples().data())};
    const auto is_wanted = [&](const SamplePhase& each) {
      return passes(filter.phases, *each.name);
    };
    if (has_whole_execs_ || std::ranges::any_of(samples.phases, is_wanted)) {
      samples_.push_back(std::move(samples));
      exec_ids_.insert(group.exec);
    }
  }
  for (const ExecRow& exec : rows.execs) {
    if (has_whole_execs_ ? is_in(exec.id) : has(exec.id)) {
      execs_.push_back(&exec);
      exec_ids_.insert(exec.id);
    }
  }
}

}  // namespace phaseprof
