#include "analysis/labelled_stacks.h"

#include <fmt/format.h>

#include <algorithm>

namespace phaseprof {
namespace {

using Kind = LabelledStacks::Kind;

// Readers of folded stacks split at ';', and take a number after a last space for a second count.
std::string foldable(std::string text) {
  std::ranges::replace(text, ';', ':');
  const size_t before_number = text.find_last_not_of("0123456789.");
  if (before_number != std::string::npos && text[before_number] == ' ') {
    text[before_number] = '_';
  }
  return text.empty() ? "[unknown]" : text;
}

class Labeller {
 public:
  explicit Labeller(const Recording& recording) : recording_(recording) {}

  void add(const SelectedSamples& samples) {
    const StackRow& stack = recording_.stack(samples.stack);
    std::string tool = recording_.exec(samples.exec).tool;
    // A line that starts so would be skipped as a comment, or trimmed.
    if (tool.starts_with('#') || tool.starts_with(' ')) {
      tool.front() = '_';
    }
    path_.assign(1, label(tool, Kind::kTool));
    for (const SamplePhase& phase : samples.phases) {
      path_.push_back(label("phase:" + *phase.name, Kind::kPhase));
    }
    if (stack.outcome != StackOutcome::kWhole) {
      const std::string_view reason = kStackOutcomeNames.at(raw(stack.outcome));
      path_.push_back(label(fmt::format("[{}]", reason), Kind::kReason));
    }
    for (const FrameId frame : stack.frames) {
      const std::vector<uint32_t>& labels = labels_of(frame);
      path_.insert(path_.end(), labels.begin(), labels.end());
    }
    result_.stacks.push_back({path_, samples.count});
  }

  LabelledStacks finish() {
    sort_labels();
    std::vector<LabelledStacks::Stack> stacks = std::exchange(result_.stacks, {});
    std::ranges::sort(stacks, {}, &LabelledStacks::Stack::labels);
    for (LabelledStacks::Stack& stack : stacks) {
      if (!result_.stacks.empty() && result_.stacks.back().labels == stack.labels) {
        result_.stacks.back().count += stack.count;
      } else {
        result_.stacks.push_back(std::move(stack));
      }
    }
    return std::move(result_);
  }

 private:
  uint32_t label(std::string text, Kind kind) {
    const auto [entry, is_new] = ids_.try_emplace(foldable(std::move(text)), result_.labels.size());
    if (is_new) {
      result_.labels.push_back({entry->first, kind});
    }
    return entry->second;
  }

  const std::vector<uint32_t>& labels_of(FrameId frame) {
    std::vector<uint32_t>& labels = by_frame_[frame];
    if (labels.empty()) {
      for (const SymbolRow& symbol : recording_.symbols(frame)) {
        const std::string& name = recording_.name(symbol.function);
        if (recording_.is_kernel(frame)) {
          labels.push_back(label(name + "_[k]", Kind::kKernel));
        } else {
          labels.push_back(labels.empty() ? label(name, Kind::kFunction)
                                          : label(name + "_[i]", Kind::kInlined));
        }
      }
    }
    return labels;
  }

  void sort_labels() {
    std::ranges::sort(result_.labels, {}, &LabelledStacks::Label::text);
    std::vector<uint32_t> ranks(result_.labels.size());
    for (uint32_t rank = 0; rank < ranks.size(); ++rank) {
      ranks[ids_.at(result_.labels[rank].text)] = rank;
    }
    for (LabelledStacks::Stack& stack : result_.stacks) {
      for (uint32_t& id : stack.labels) {
        id = ranks[id];
      }
    }
  }

  const Recording& recording_;
  LabelledStacks result_;
  absl::flat_hash_map<std::string, uint32_t> ids_;
  absl::flat_hash_map<FrameId, std::vector<uint32_t>> by_frame_;
  std::vector<uint32_t> path_;
};

}  // namespace

LabelledStacks label_stacks(const Selection& selection) {
  Labeller labeller(selection.recording());
  for (const SelectedSamples& samples : selection.samples()) {
    labeller.add(samples);
  }
  return labeller.finish();
}

}  // namespace phaseprof
