#pragma once

#include "exporters/page/page.h"

namespace phaseprof {

// Returns the page's data, as page/src/data.ts describes it: a line of JSON, then the packed
// columns.
std::string page_data(const Selection& selection, const PageOptions& options);

}  // namespace phaseprof
