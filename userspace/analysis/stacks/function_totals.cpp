#include "analysis/stacks/function_totals.h"

#include <algorithm>
#include <map>

namespace phaseprof {
namespace {

class FunctionTally {
 public:
  explicit FunctionTally(const Recording& recording) : recording_(recording) {}

  void add(const SampleGroup& samples) {
    const std::vector<FrameId>& frames = recording_.stack(samples.stack).frames;
    for (const FrameId frame : frames) {
      for (const size_t index : functions_at(frame)) {
        Entry& entry = entries_[index];
        if (std::exchange(entry.last_counted, &samples) != &samples) {
          entry.total.total_samples += samples.count;
        }
      }
    }
    if (!frames.empty()) {
      Entry& leaf = entries_[functions_at(frames.back()).back()];
      const SymbolRow& symbol = recording_.symbols(frames.back()).back();
      leaf.total.self_samples += samples.count;
      if (symbol.source) {
        leaf.lines[{recording_.name(*symbol.source), symbol.line}] += samples.count;
      }
    }
  }

  std::vector<FunctionTotal> totals() const {
    std::vector<FunctionTotal> totals;
    for (const Entry& entry : entries_) {
      FunctionTotal& total = totals.emplace_back(entry.total);
      if (!entry.lines.empty()) {
        std::tie(total.source, total.line) =
            std::ranges::max_element(entry.lines, {}, &Lines::value_type::second)->first;
      }
    }
    return totals;
  }

 private:
  using Lines = std::map<std::pair<std::string_view, std::optional<int>>, int64_t>;

  struct Entry {
    FunctionTotal total;
    Lines lines;
    const SampleGroup* last_counted = nullptr;
  };

  const std::vector<size_t>& functions_at(FrameId frame) {
    std::vector<size_t>& indices = by_frame_[frame];
    if (indices.empty()) {
      const std::string_view binary = recording_.file(recording_.frame(frame).file_id).path;
      for (const SymbolRow& symbol : recording_.symbols(frame)) {
        const std::string_view function = recording_.name(symbol.function);
        const auto [entry, is_new] = by_name_.try_emplace({function, binary}, entries_.size());
        if (is_new) {
          entries_.push_back({{function, binary}});
        }
        indices.push_back(entry->second);
      }
    }
    return indices;
  }

  const Recording& recording_;
  std::vector<Entry> entries_;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, size_t> by_name_;
  absl::flat_hash_map<FrameId, std::vector<size_t>> by_frame_;
};

}  // namespace

std::vector<FunctionTotal> total_functions(const Selection& selection) {
  FunctionTally tally(selection.recording());
  for (const SampleGroup& samples : selection.samples()) {
    tally.add(samples);
  }
  std::vector<FunctionTotal> totals = tally.totals();
  std::ranges::sort(totals, {}, [](const FunctionTotal& each) {
    return std::tuple(-each.self_samples, -each.total_samples, each.function, each.binary);
  });
  return totals;
}

}  // namespace phaseprof
