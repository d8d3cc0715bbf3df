#pragma once

#include <span>
#include <vector>

#include "model/causes.h"

namespace phaseprof {

// Gives the items with each of clang's names spelled as in the source, and without the scopes and
// the files that a programmer would not write.
std::vector<CauseItem> spell_clang_names(std::span<const CauseItem> items);

}  // namespace phaseprof
