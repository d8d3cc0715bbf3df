// The views of a build's shape: its critical path, its stages, and a replay of it.
#pragma once

#include "analysis/builds/prediction.h"
#include "analysis/builds/stages.h"
#include "exporters/encoding/table.h"

namespace phaseprof {

// The path is always that of the whole build. A filter only chooses which of its steps are listed.
Table chain_view(const Selection& selection);
Table stages_view(const StageTotals& stages);

// As JSON it is one object.
void write_prediction(const Prediction& prediction, TableFormat format, Sink& out);

}  // namespace phaseprof
