#include "analysis/causes/step_joiner.h"

#include "model/keys.h"

namespace phaseprof {
namespace {

// Copies samples out of one window. Each subject is copied once.
class SampleCopier {
 public:
  SampleCopier(const Recording& window, NamePool& names, bool wants_phases)
      : window_(window),
        names_(names),
        wants_phases_(wants_phases),
        copies_(map_for<std::shared_ptr<const HeldSubject>>(window.rows().subjects)) {}

  void append(std::span<const SelectedSamples* const> groups, std::vector<SubjectSamples>& out) {
    for (const SelectedSamples* group : groups) {
      SubjectSamples& copy = out.emplace_back(SubjectSamples{
          subject(group->subject), names_.get(window_.exec(group->exec).tool), {}, group->count});
      if (wants_phases_) {
        for (const SamplePhase& phase : group->phases) {
          copy.phases.push_back(names_.get(*phase.name));
        }
      }
    }
  }

 private:
  Name name(const std::optional<std::string>& text) {
    return text && !text->empty() ? names_.get(*text) : nullptr;
  }

  // Recording limits the depth of a chain, and so of this recursion.
  std::shared_ptr<const HeldSubject> subject(SubjectId id) {
    if (id == SubjectId{}) {
      return nullptr;
    }
    if (auto known = copies_.find(id)) {
      return known;
    }
    const SubjectRow& row = window_.subject(id);
    auto copy = std::make_shared<const HeldSubject>(
        HeldSubject{subject(row.parent_id.value_or(SubjectId{})), row.kind, row.line.value_or(0),
                    names_.get(row.name), name(row.category), name(row.file), name(row.arguments)});
    copies_[id] = copy;
    return copy;
  }

  const Recording& window_;
  NamePool& names_;
  bool wants_phases_;
  IdMap<SubjectId, std::shared_ptr<const HeldSubject>> copies_;
};

}  // namespace

void StepJoiner::add(const Selection& window, const Take& take) {
  const Recording& recording = window.recording();
  // Ids begin again in each run of the service.
  if (const std::string run = recording.fact(fact::kRun); run != run_ || run.empty()) {
    finish(take);
    run_ = run;
  }
  ++windows_;
  const bool wants_all = detail_ == Detail::kAllSamplesAndPhases;
  absl::flat_hash_map<ProcessId, std::vector<const SelectedSamples*>> by_process;
  for (const SelectedSamples& group : window.samples()) {
    if (wants_all || group.subject != SubjectId{}) {
      by_process[recording.exec(group.exec).process_id].push_back(&group);
    }
  }
  if (by_process.empty() && held_.empty()) {
    return;
  }
  SampleCopier copier(recording, names_, wants_all);
  std::vector<SubjectSamples> samples;
  // The filter has chosen the samples, which may lie in an earlier window than their step.
  for (const StepRow& step : recording.rows().steps) {
    samples.clear();
    for (const ProcessId process : step.processes) {
      if (auto earlier = held_.extract(process)) {
        held_count_ -= earlier.mapped().samples.size();
        std::ranges::move(earlier.mapped().samples, std::back_inserter(samples));
      }
      if (const auto groups = by_process.extract(process)) {
        copier.append(groups.mapped(), samples);
      }
    }
    if (!samples.empty()) {
      take(&step, samples);
    }
  }
  for (const auto& [process, groups] : by_process) {
    Held& held = held_[process];
    copier.append(groups, held.samples);
    held.last_window = windows_;
    held_count_ += groups.size();
  }
  for (const uint64_t before : {windows_, windows_ + 1}) {
    if (held_count_ > kMaxHeld) {
      release_sampled_before(before, take);
    }
  }
}

void StepJoiner::finish(const Take& take) {
  release_sampled_before(windows_ + 1, take);
}

void StepJoiner::release_sampled_before(uint64_t window, const Take& take) {
  std::erase_if(held_, [&](const auto& entry) {
    const Held& held = entry.second;
    if (held.last_window >= window) {
      return false;
    }
    take(nullptr, held.samples);
    held_count_ -= held.samples.size();
    return true;
  });
}

}  // namespace phaseprof
