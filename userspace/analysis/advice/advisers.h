// The sources of advice. Each gives its best few, and advise() drops those within the noise.
#pragma once

#include "analysis/advice/advice.h"
#include "analysis/causes/include_graph.h"

namespace phaseprof {

std::vector<Advice> advise_precompiling(const CauseTotals& causes, const IncludeGraph& graph);
std::vector<Advice> advise_removing_includes(const CauseTotals& causes, const IncludeGraph& graph);
std::vector<Advice> advise_extern_templates(const CauseTotals& causes, const IncludeGraph& graph);
std::vector<Advice> advise_simplifying_functions(const CauseTotals& causes,
                                                 const IncludeGraph& graph);

// "path:line", or only the path if the line is not known.
inline std::string place_text(std::string_view file, int line) {
  return std::string(file) + (line > 0 ? ":" + std::to_string(line) : "");
}

}  // namespace phaseprof
