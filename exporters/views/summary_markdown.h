#pragma once

#include "analysis/totals/summary.h"
#include "base/sink.h"

namespace phaseprof {

// The summary for a CI job's page or a pull request. Names from the build are in code spans.
void write_summary_markdown(const Summary& summary, Sink& out);

}  // namespace phaseprof
