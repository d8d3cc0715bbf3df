// A build's steps and memory in words.
#pragma once

#include "exporters/views/summary_lines.h"

namespace phaseprof {

using SummaryLines = std::vector<SummaryLine>;

void add_step_lines(const Explanation& build, SummaryLines& lines);
void add_slowest_lines(const Explanation& build, size_t max_lines, SummaryLines& lines);
void add_memory_lines(const Explanation& build, SummaryLines& lines);

}  // namespace phaseprof
