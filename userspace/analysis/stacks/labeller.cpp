#include "analysis/stacks/labeller.h"

#include <fmt/format.h>

#include <algorithm>

namespace phaseprof {

using Kind = Label::Kind;

std::string foldable(std::string text) {
  std::ranges::replace(text, ';', ':');
  const size_t before_number = text.find_last_not_of("0123456789.");
  if (before_number != std::string::npos && text[before_number] == ' ') {
    text[before_number] = '_';
  }
  return text.empty() ? "[unknown]" : text;
}

std::string root_label(std::string text) {
  if (text.starts_with('#') || text.starts_with(' ')) {
    text.front() = '_';
  }
  return text;
}

uint32_t Labeller::label(std::string text, Kind kind) {
  const auto [entry, is_new] = ids_.try_emplace(foldable(std::move(text)), labels_.size());
  if (is_new) {
    labels_.push_back({entry->first, kind});
  }
  return entry->second;
}

const std::vector<uint32_t>& Labeller::labels_of(FrameId frame) {
  std::vector<uint32_t>& labels = by_frame_[frame];
  if (!labels.empty()) {
    return labels;
  }
  const bool is_kernel = recording_.is_kernel(frame);
  for (const SymbolRow& symbol : recording_.symbols(frame)) {
    const Kind kind = is_kernel ? Kind::kKernel : labels.empty() ? Kind::kFunction : Kind::kInlined;
    const auto [entry, is_new] = by_name_.try_emplace({symbol.function, kind});
    if (is_new) {
      const char* suffix = is_kernel ? "_[k]" : labels.empty() ? "" : "_[i]";
      entry->second = label(recording_.name(symbol.function) + suffix, kind);
    }
    labels.push_back(entry->second);
  }
  return labels;
}

void Labeller::add_context(const SelectedSamples& samples, std::vector<uint32_t>& path) {
  path.push_back(label(root_label(recording_.exec(samples.exec).tool), Kind::kTool));
  for (const SamplePhase& phase : samples.phases) {
    path.push_back(label("phase:" + *phase.name, Kind::kPhase));
  }
}

void Labeller::add_wait_reason(WaitReason reason, std::vector<uint32_t>& path) {
  path.push_back(label(fmt::format("wait:{}", kWaitReasonNames.at(raw(reason))), Kind::kReason));
}

void Labeller::add_stack(StackId stack, std::vector<uint32_t>& path) {
  const StackRow& row = recording_.stack(stack);
  if (row.outcome != StackOutcome::kWhole) {
    path.push_back(
        label(fmt::format("[{}]", kStackOutcomeNames.at(raw(row.outcome))), Kind::kReason));
  }
  for (const FrameId frame : row.frames) {
    for (const uint32_t each : labels_of(frame)) {
      path.push_back(each);
    }
  }
}

}  // namespace phaseprof
