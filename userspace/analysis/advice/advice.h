// Concrete changes that would make a build cheaper. To add a kind, write a function like those in
// advisers.h, and list it in advice.cpp.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/builds/explanation.h"
#include "analysis/causes/cause_totals.h"

namespace phaseprof {

struct Advice {
  std::string kind;
  std::string subject;
  std::string
      action;  // The change in a few words, such as "precompile <regex> for the target app".
  double saves_cpu_seconds = 0;
  std::optional<double> saves_wall_seconds;
  // The saving depends on something that samples cannot show, such as whether the code can do
  // without a header. `how` says what.
  bool is_conditional = false;
  std::string why;
  std::string how;
  int64_t samples = 0;  // That the saving is estimated from.
  int64_t steps = 0;
  std::string step_glob;  // If the change is for certain steps: chooses them with --step.
  std::vector<std::string> headers;  // The real paths of those to precompile.
  double serial_seconds = 0;         // New work that those steps must all wait for.
  bool is_replayed = false;  // It saves wall time, not CPU, and the saving comes from a replay.
};

// The best first: by the CPU saved, where a conditional saving counts half. The savings overlap, so
// they do not add up. A saving that is within the noise is left out.
std::vector<Advice> advise(const CauseTotals& causes);

// Saved CPU shortens a build in proportion only if its job slots or its cores were the limit.
// Otherwise the saving in wall time stays unknown.
void estimate_wall_savings(const Verdict& verdict, std::vector<Advice>& advice);

// Merges advice on causes with advice on the schedule, by the wall time saved. Each keeps its
// order.
std::vector<Advice> merge_advice(std::vector<Advice> on_causes, std::vector<Advice> on_schedule,
                                 int64_t cores);

}  // namespace phaseprof
