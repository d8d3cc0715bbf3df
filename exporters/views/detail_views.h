// The views of scopes, annotated code and utilization. Users' scripts rely on their JSON keys.
#pragma once

#include "analysis/stacks/annotation.h"
#include "analysis/utilization/utilization_curve.h"
#include "exporters/encoding/table.h"

namespace phaseprof {

// Throws if the recording was not made with --scope.
Table scopes_view(const Selection& selection);
Table annotation_view(const HotFunction& function,
                      const std::vector<AnnotatedInstruction>& instructions);
Table utilization_view(const std::vector<UtilizationPoint>& curve);

}  // namespace phaseprof
