#pragma once

#include "analysis/stacks/call_tree.h"
#include "exporters/encoding/table.h"

namespace phaseprof {

struct CallsOptions {
  CallTreeOptions tree;
  std::vector<std::string> metrics;  // If empty, the metrics that were asked for when recording.
  size_t label_width = 120;
  size_t limit = SIZE_MAX;
};

// These functions throw if there are no calls, or if a metric was not measured. As text,
// write_calls() prints a table for each metric. Other formats have a row for each path, with all
// its metrics.
void write_calls(const Selection& selection, const CallsOptions& options, TableFormat format,
                 Sink& out);
// Each path's own share of the first metric, in nanoseconds or bytes.
void write_calls_folded(const Selection& selection, const CallsOptions& options, Sink& out);
void write_calls_trace(const Selection& selection, const CallsOptions& options, Sink& out);

}  // namespace phaseprof
