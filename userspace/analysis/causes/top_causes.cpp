#include "analysis/causes/top_causes.h"

#include "analysis/causes/include_graph.h"

namespace phaseprof {

std::vector<TopCause> top_causes(const CauseTotals& causes, size_t count) {
  constexpr int64_t kLeastSamples = 10;
  constexpr size_t kHeadersTried = 200;
  std::vector<TopCause> top;
  const auto add = [&](SubjectKind kind, const Name& name, int64_t samples, int64_t steps,
                       const Name& source = {}) {
    if (samples >= kLeastSamples) {
      top.push_back({kind, name->text, samples, steps, causes.seconds(samples),
                     std::string(text_of(source))});
    }
  };
  NameSet listed;
  NameSet above_listed;
  const auto parsing = [](const HeaderTotal& header) { return header.total.parsing; };
  for (const auto* entry : ranked(causes.headers, parsing, kHeadersTried)) {
    const auto& [name, header] = *entry;
    const std::vector<FileLine> route = costliest_route(causes, name);
    const auto is_listed = [&listed](const FileLine& place) {
      return listed.contains(place.first);
    };
    if (!above_listed.contains(name) && std::ranges::none_of(route, is_listed)) {
      add(SubjectKind::kFile, name, header.total.parsing, header.steps.runs());
      listed.insert(name);
      for (const FileLine& place : route) {
        above_listed.insert(place.first);
      }
    }
    if (listed.size() == count) {
      break;
    }
  }
  for (const auto* entry : ranked(causes.templates, &TemplateTotal::outermost_samples, count)) {
    add(SubjectKind::kTemplate, entry->first, entry->second.outermost_samples, entry->second.steps);
  }
  for (const auto* entry : ranked(causes.functions, &CompiledTotal::samples, count)) {
    add(SubjectKind::kFunction, entry->first.first, entry->second.samples, entry->second.steps,
        entry->first.second);
  }
  std::ranges::stable_sort(top, std::greater(), &TopCause::samples);
  top.resize(std::min(top.size(), count));
  return top;
}

}  // namespace phaseprof
