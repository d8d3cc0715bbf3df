// The views of `report` that are tables. Their keys are a promise to people's scripts.
#pragma once

#include "analysis/recording/selection.h"
#include "exporters/encoding/table.h"

namespace phaseprof {

std::string owner_text(const Owner& owner);

Table phases_view(const Selection& selection);
Table processes_view(const Selection& selection);
Table functions_view(const Selection& selection);

}  // namespace phaseprof
