#include "phases/scope_filter.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/text.h"

namespace phaseprof {

void ScopeFilter::add(const SampleRow& sample, const PhaseRow& scope) {
  (sample.time - scope.start >= options_.min_duration ? rows_.samples : undecided_[scope.id])
      .push_back(sample);
}

void ScopeFilter::end_phase(const PhaseRow& phase, bool is_scope) {
  if (!is_scope) {
    if (other_phases_.size() < kListedPhases &&
        std::ranges::count(other_phases_, phase.name) == 0) {
      other_phases_.push_back(phase.name);
    }
    return;
  }
  ++entered_;
  const auto held = undecided_.extract(phase.id);
  const std::span<const SampleRow> samples = held ? held.mapped() : std::span<SampleRow>();
  if (phase.end - phase.start < options_.min_duration) {
    dropped_ += std::ssize(samples);
    return;
  }
  ++kept_;
  rows_.samples.insert(rows_.samples.end(), samples.begin(), samples.end());
  rows_.scopes.push_back({phase.id});
}

void ScopeFilter::finish() {
  const std::string name = printable(options_.phase);
  if (is_on() && entered_ == 0) {
    rows_.warnings.push_back({fmt::format(
        "the scope '{}' was never entered; {}", name,
        other_phases_.empty() ? "no phase ran, so define it with --phase, --mark or a marker file"
                              : "the phases that ran are " + join(other_phases_, ", "))});
  } else if (is_on() && kept_ == 0) {
    rows_.warnings.push_back(
        {fmt::format("none of the {} instances of '{}' lasted long enough; lower --min-duration",
                     entered_, name)});
  }
}

}  // namespace phaseprof
