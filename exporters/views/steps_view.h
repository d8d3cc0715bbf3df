#pragma once

#include <array>

#include "analysis/recording/selection.h"
#include "exporters/encoding/table.h"

namespace phaseprof {

// The first order is the default. `start` and `name` sort ascending, and the others descending.
inline constexpr std::array<std::string_view, 6> kStepOrders = {"wall", "cpu",   "memory",
                                                                "wait", "start", "name"};

Table steps_view(const Selection& selection, std::string_view order, size_t limit);

}  // namespace phaseprof
