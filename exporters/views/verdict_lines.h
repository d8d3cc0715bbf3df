// A build's verdict in words.
#pragma once

#include "exporters/views/build_lines.h"

namespace phaseprof {

void add_verdict_lines(const Verdict& verdict, SummaryLines& lines);

// What else is worth knowing about the build, the most important first.
SummaryLines finding_lines(const Explanation& build);

// Such as "a.o > lib.a > (3 more) > app".
std::string chain_text(const std::vector<const StepRow*>& chain);

}  // namespace phaseprof
