#include "analysis/stacks/function_totals.h"

#include <algorithm>

namespace phaseprof {

std::vector<size_t> FunctionTally::entries_at(const Recording& recording, FrameId frame) {
  std::vector<size_t> positions;
  const std::string& binary = recording.file(recording.frame(frame).file_id).path;
  for (const SymbolRow& symbol : recording.symbols(frame)) {
    const std::string& function = recording.name(symbol.function);
    const std::string variant = symbol.variant ? recording.name(*symbol.variant) : "";
    const auto [entry, is_new] =
        positions_.try_emplace({function, variant, binary}, entries_.size());
    if (is_new) {
      entries_.push_back({{function, binary}, variant});
    }
    positions.push_back(entry->second);
  }
  return positions;
}

void FunctionTally::add(const Selection& selection) {
  const Recording& recording = selection.recording();
  auto by_frame = map_for<std::vector<size_t>>(recording.rows().frames);
  for (const SampleGroup& samples : selection.samples()) {
    samples_ += samples.count;
    ++groups_;
    const std::vector<FrameId>& frames = recording.stack(samples.stack).frames;
    for (const FrameId frame : frames) {
      std::vector<size_t>& positions = by_frame[frame];
      if (positions.empty()) {
        positions = entries_at(recording, frame);
      }
      for (const size_t position : positions) {
        Entry& entry = entries_[position];
        if (std::exchange(entry.last_counted_group, groups_) != groups_) {
          entry.total.total_samples += samples.count;
        }
      }
    }
    if (!frames.empty()) {
      Entry& leaf = entries_[by_frame[frames.back()].back()];
      const SymbolRow& symbol = recording.symbols(frames.back()).back();
      leaf.total.self_samples += samples.count;
      if (symbol.source) {
        leaf.lines[{recording.name(*symbol.source), symbol.line}] += samples.count;
      }
    }
  }
}

std::vector<FunctionTotal> FunctionTally::totals() const {
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, int> uses;
  for (const Entry& entry : entries_) {
    ++uses[{entry.total.function, entry.total.binary}];
  }
  std::vector<FunctionTotal> totals;
  for (const Entry& entry : entries_) {
    FunctionTotal& total = totals.emplace_back(entry.total);
    if (uses[{entry.total.function, entry.total.binary}] > 1) {
      total.function += entry.variant;
    }
    if (!entry.lines.empty()) {
      std::tie(total.source, total.line) =
          std::ranges::max_element(entry.lines, {}, &Lines::value_type::second)->first;
    }
  }
  std::ranges::sort(totals, {}, [](const FunctionTotal& each) {
    return std::tuple(-each.self_samples, -each.total_samples, std::string_view(each.function),
                      std::string_view(each.binary));
  });
  return totals;
}

}  // namespace phaseprof
