#include "exporters/pprof/thinning.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace phaseprof {

std::vector<SelectedSamples> distinct_stacks(const Selection& selection) {
  const Recording& recording = selection.recording();
  const auto key_of = [&recording](const SelectedSamples& samples) {
    const ExecRow& exec = recording.exec(samples.exec);
    const StackRow& stack = recording.stack(samples.stack);
    std::vector<std::string_view> phases;
    phases.reserve(samples.phases.size());
    for (const SamplePhase& phase : samples.phases) {
      phases.emplace_back(*phase.name);
    }
    return std::tuple_cat(std::tie(exec.tool, exec.owner), std::tuple(std::move(phases)),
                          std::tie(stack.outcome, stack.frames));
  };
  std::vector<std::pair<decltype(key_of({})), SelectedSamples>> all;
  for (const SelectedSamples& samples : selection.samples()) {
    all.emplace_back(key_of(samples), samples);
  }
  // The keys hold references, and so cannot be moved about.
  std::vector<size_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&all](size_t a, size_t b) { return all[a].first < all[b].first; });
  std::vector<SelectedSamples> distinct;
  for (size_t at = 0; at < order.size(); ++at) {
    auto& [key, samples] = all[order[at]];
    if (at > 0 && key == all[order[at - 1]].first) {
      distinct.back().count += samples.count;
    } else {
      distinct.push_back(std::move(samples));
    }
  }
  return distinct;
}

std::vector<SelectedSamples> thin_out(const std::vector<SelectedSamples>& sorted, size_t most) {
  for (int64_t step = 1;; step += 1 + step / 8) {
    std::vector<std::pair<const SelectedSamples*, int64_t>> chosen;
    const SelectedSamples* last_rare = nullptr;
    int64_t carried = 0;
    for (const SelectedSamples& samples : sorted) {
      if (samples.count >= step) {
        chosen.emplace_back(&samples, samples.count);
        continue;
      }
      last_rare = &samples;
      carried += samples.count;
      if (carried >= step) {
        chosen.emplace_back(&samples, std::exchange(carried, 0));
      }
    }
    if (carried > 0) {
      chosen.emplace_back(last_rare, carried);
    }
    if (chosen.size() <= most) {
      std::vector<SelectedSamples> kept;
      for (const auto& [samples, count] : chosen) {
        kept.emplace_back(*samples).count = count;
      }
      return kept;
    }
  }
}

}  // namespace phaseprof
