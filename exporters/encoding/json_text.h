// Pieces of JSON, for outputs too large to build as a document first.
#pragma once

#include <string>
#include <string_view>

namespace phaseprof {

// With its quotes.
std::string json_string(std::string_view text);

}  // namespace phaseprof
