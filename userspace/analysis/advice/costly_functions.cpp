// Finds functions that take a large part of their step to optimize and generate. Many passes take
// more than linear time in a function's size, so one huge function can outweigh all the others.
#include <fmt/format.h>

#include "analysis/advice/advisers.h"
#include "base/text.h"

namespace phaseprof {
namespace {

constexpr size_t kFunctionsTried = 20;
constexpr double kLeastFunctionSeconds = 1;
constexpr double kLeastShareOfStep = 0.2;
// A pass that takes this share of a function's time is the thing to avoid.
constexpr double kDominantPassShare = 1.0 / 3;

// Flags that turn off passes which are known to be slow on large functions.
constexpr auto kPassRemedies = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"rtl-vartrack", "-fno-var-tracking-assignments"},
    {"tree-pre", "-fno-tree-pre"},
    {"rtl-pre", "-fno-gcse"},
    {"rtl-cprop", "-fno-gcse"},
    {"rtl-sched2", "-fno-schedule-insns2"},
    {"tree-slp", "-fno-tree-slp-vectorize"},
    {"tree-dse", "-fno-tree-dse"},
    {"SLPVectorizerPass", "-fno-slp-vectorize"},
    {"LoopUnrollPass", "-fno-unroll-loops"},
});

std::string how_to_simplify(const PassSamples* dominant) {
  std::string how =
      "Split it into smaller functions, or turn repeated statements into a loop over a table.";
  const auto* const remedy =
      dominant == nullptr
          ? kPassRemedies.end()
          : std::ranges::find(kPassRemedies, dominant->pass->text,
                              &std::pair<std::string_view, std::string_view>::first);
  if (remedy != kPassRemedies.end()) {
    return fmt::format("{} Or compile its file with {}.", how, remedy->second);
  }
  return how +
         " If its speed does not matter, mark it __attribute__((optimize(\"O0\"))) for gcc, or "
         "__attribute__((optnone)) for clang.";
}

}  // namespace

std::vector<Advice> advise_simplifying_functions(const CauseTotals& causes,
                                                 const IncludeGraph& /*graph*/) {
  const auto disproportionate_samples = [&causes](const CompiledTotal& each) {
    const bool is_large =
        causes.seconds(each.largest_step_samples) >= kLeastFunctionSeconds &&
        static_cast<double>(each.largest_step_samples) >=
            kLeastShareOfStep * static_cast<double>(each.all_samples_of_that_step);
    return is_large ? each.samples : 0;
  };
  std::vector<Advice> all;
  for (const auto* entry : ranked(causes.functions, disproportionate_samples, kFunctionsTried)) {
    const auto& [name, source] = entry->first;
    const CompiledTotal& function = entry->second;
    const PassSamples* pass = function.costliest_pass();
    const bool is_dominant =
        pass != nullptr && static_cast<double>(pass->samples) >=
                               kDominantPassShare * static_cast<double>(function.samples);
    int64_t optimizing = 0;
    for (const PassSamples& each : function.passes) {
      optimizing += text_of(each.category) == "optimize" ? each.samples : 0;
    }
    all.push_back(
        {.kind = "simplify_function",
         .subject = name->text,
         .action = "split or simplify " + name->text,
         .saves_cpu_seconds = causes.seconds(is_dominant ? pass->samples : optimizing),
         .is_conditional = true,
         .why = fmt::format(
             "{}{} takes {:.1f} s to optimize and generate, and as much as {:.0f}% of a step.{}",
             name->text, source ? " (" + place_text(source->text, function.line) + ")" : "",
             causes.seconds(function.samples),
             100 * static_cast<double>(function.largest_step_samples) /
                 static_cast<double>(function.all_samples_of_that_step),
             pass != nullptr ? fmt::format(" Its costliest pass is {}, with {:.1f} s.",
                                           pass->pass->text, causes.seconds(pass->samples))
                             : ""),
         .how = how_to_simplify(is_dominant ? pass : nullptr),
         .samples = function.samples,
         .steps = function.steps});
  }
  return all;
}

}  // namespace phaseprof
