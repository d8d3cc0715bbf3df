#pragma once

#include "exporters/page/page.h"

namespace phaseprof {

// The JSON that page/src/data.ts describes.
std::string page_data(const Selection& selection, const PageOptions& options);

}  // namespace phaseprof
