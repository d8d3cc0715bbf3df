// Finds functions by name. For the sandbox only.
#pragma once

#include <string>
#include <vector>

#include "sandbox/answers.h"

namespace phaseprof {

// For each query, the functions whose symbol, name or signature matches it, in address order.
std::vector<std::vector<FunctionSymbol>> find_functions(int descriptor,
                                                        const std::vector<FunctionQuery>& queries);

// The few function names that are most like `name`.
std::vector<std::string> nearest_functions(int descriptor, const std::string& name);

}  // namespace phaseprof
