#include "analysis/causes/cause_stacks.h"

#include <functional>

namespace phaseprof {
namespace {

Label label_of_subject(SubjectKind kind, const std::string& name) {
  switch (kind) {
    case SubjectKind::kFile:
      return {name, Label::Kind::kFile};
    case SubjectKind::kTemplate:
      return {"template:" + name, Label::Kind::kTemplate};
    case SubjectKind::kFunction:
      return {"function:" + name, Label::Kind::kFunction};
    case SubjectKind::kPass:
      return {"pass:" + name, Label::Kind::kPass};
    default:
      return {"[" + name + "]", Label::Kind::kReason};
  }
}

// The stacks of one step. StackTally merges the labels that have the same text.
class StepStacks {
 public:
  explicit StepStacks(const std::string& root) {
    add_label({root_label(root), Label::Kind::kTool});
  }

  void add(const SubjectSamples& samples) {
    std::vector<uint32_t> path = {0};
    for (const Name& phase : samples.phases) {
      const auto [entry, is_new] = phases_.try_emplace(phase.get());
      if (is_new) {
        entry->second = add_label({"phase:" + phase->text, Label::Kind::kPhase});
      }
      path.push_back(entry->second);
    }
    const size_t context = path.size();
    if (!samples.leaf) {
      path.push_back(subject(SubjectKind::kNone, samples.tool));
    }
    bool has_template = false;
    for (const HeldSubject* each = samples.leaf.get(); each != nullptr; each = each->parent.get()) {
      has_template = has_template || each->kind == SubjectKind::kTemplate;
      if (each->kind != SubjectKind::kFile || !has_template) {
        path.push_back(subject(each->kind, each->name));
      }
    }
    std::reverse(path.begin() + context, path.end());
    stacks_.stacks.push_back({std::move(path), samples.count});
  }

  LabelledStacks take() { return std::move(stacks_); }

 private:
  uint32_t add_label(Label label) {
    stacks_.labels.push_back({foldable(std::move(label.text)), label.kind});
    return stacks_.labels.size() - 1;
  }

  uint32_t subject(SubjectKind kind, const Name& name) {
    const auto [entry, is_new] = subjects_.try_emplace({kind, name.get()});
    if (is_new) {
      entry->second = add_label(label_of_subject(kind, name->text));
    }
    return entry->second;
  }

  LabelledStacks stacks_;
  absl::flat_hash_map<const PooledText*, uint32_t> phases_;
  absl::flat_hash_map<std::pair<SubjectKind, const PooledText*>, uint32_t> subjects_;
};

}  // namespace

void CauseStacks::add(const Selection& window) {
  joiner_.add(window, std::bind_front(&CauseStacks::add_step, this));
  joiner_.names().forget_unused();
}

void CauseStacks::finish() {
  joiner_.finish(std::bind_front(&CauseStacks::add_step, this));
}

void CauseStacks::add_step(const StepRow* step, std::span<const SubjectSamples> samples) {
  StepStacks stacks(step != nullptr ? step->name : "[no step]");
  for (const SubjectSamples& each : samples) {
    has_subjects_ = has_subjects_ || each.leaf != nullptr;
    stacks.add(each);
  }
  tally_.add(stacks.take());
}

}  // namespace phaseprof
