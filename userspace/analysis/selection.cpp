#include "analysis/selection.h"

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

// Finds the phases of samples. Which sampled phases a frame belongs to is worked out once.
class PhaseFinder {
 public:
  explicit PhaseFinder(const Recording& recording) : recording_(recording) {}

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
    const std::string& tool = recording_.exec(group.exec).tool;
    const auto is_for_tool = [&](const SampledPhaseRow& rule) {
      return matches_glob(rule.tool, tool);
    };
    if (std::ranges::none_of(recording_.rows().sampled_phases, is_for_tool)) {
      return;
    }
    for (const FrameId frame : recording_.stack(group.stack).frames) {
      for (const SampledPhaseRow* rule : rules_of(frame)) {
        const auto has_its_name = [rule](const SamplePhase& each) {
          return *each.name == rule->name;
        };
        if (std::ranges::none_of(phases, has_its_name) && is_for_tool(*rule)) {
          phases.push_back({&rule->name, rule});
        }
      }
    }
  }

  const Rules& rules_of(FrameId frame) {
    const auto [entry, is_new] = by_frame_.try_emplace(frame);
    if (is_new) {
      for (const SymbolRow& symbol : recording_.symbols(frame)) {
        for (const SampledPhaseRow& rule : recording_.rows().sampled_phases) {
          if (matches_glob(rule.function, recording_.name(symbol.function))) {
            entry->second.push_back(&rule);
          }
        }
      }
    }
    return entry->second;
  }

  const Recording& recording_;
  absl::flat_hash_map<FrameId, Rules> by_frame_;
};

void check_filter(const Rows& rows, const Filter& filter) {
  std::set<std::string_view> tools;
  std::set<std::string_view> phases;
  for (const ExecRow& exec : rows.execs) {
    tools.insert(exec.tool);
  }
  for (const PhaseRow& phase : rows.phases) {
    phases.insert(phase.name);
  }
  for (const SampledPhaseRow& phase : rows.sampled_phases) {
    phases.insert(phase.name);
  }
  require_matches("tool", filter.tools, tools);
  require_matches("phase", filter.phases, phases);
}

}  // namespace

Selection::Selection(const Recording& recording, const Filter& filter)
    : recording_(recording), has_whole_execs_(filter.phases.empty()) {
  const Rows& rows = recording.rows();
  check_filter(rows, filter);
  const auto has_tool = [&](ExecId exec) {
    return passes(filter.tools, recording.exec(exec).tool);
  };
  for (const PhaseRow& phase : rows.phases) {
    if (has_tool(phase.exec_id) &&
        (passes(filter.phases, phase.name) || (phase.parent_id && has(*phase.parent_id)))) {
      phases_.push_back(&phase);
      phase_ids_.insert(phase.id);
      exec_ids_.insert(phase.exec_id);
    }
  }
  PhaseFinder finder(recording);
  for (const SampleGroup& group : recording.samples()) {
    if (!has_tool(group.exec)) {
      continue;
    }
    SelectedSamples samples{group, finder.phases_of(group)};
    const auto is_wanted = [&](const SamplePhase& each) {
      return passes(filter.phases, *each.name);
    };
    if (has_whole_execs_ || std::ranges::any_of(samples.phases, is_wanted)) {
      samples_.push_back(std::move(samples));
      exec_ids_.insert(group.exec);
    }
  }
  for (const ExecRow& exec : rows.execs) {
    if (has_whole_execs_ ? has_tool(exec.id) : has(exec.id)) {
      execs_.push_back(&exec);
      exec_ids_.insert(exec.id);
    }
  }
}

}  // namespace phaseprof
