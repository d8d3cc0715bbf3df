#pragma once

#include <array>

#include "analysis/recording/selection.h"
#include "exporters/encoding/table.h"

namespace phaseprof {

// The first is the usual one. The greatest come first, but for the last two.
inline constexpr std::array<std::string_view, 6> kStepOrders = {"wall", "cpu",   "memory",
                                                                "wait", "start", "name"};

Table steps_view(const Selection& selection, std::string_view order, size_t limit);

}  // namespace phaseprof
