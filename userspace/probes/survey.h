// What could be probed in a binary. Nothing is attached, and no privilege is needed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/tool_search.h"

namespace phaseprof {

struct Finding {
  std::string source;  // "preset NAME", "phaseprof.h", or "symbol".
  std::string use;     // What it is or can be, such as "span"; "none" if it cannot be probed.
  std::string phase;
  std::string category;
  std::string function;
  std::string binary;
  std::string problem;
};

// The presets' markers and rules that apply to a program or library and to the libraries that it
// needs, and the sites of phaseprof.h. Throws if the file is not a 64-bit ELF file for this
// machine.
std::vector<Finding> survey_markers(const std::string& path, const SearchPlaces& places);

// Whether phaseprof can read a compiler's causes, or a runtime's frames, from its memory. Gives ""
// if it can, or else the reason. Gives nothing if the program is no compiler or runtime that it
// knows.
std::optional<std::string> survey_reader(const std::string& path, const SearchPlaces& places);

// Throws what `record` would about a marker, if its binary is given by a path that exists.
void check_marker(const Marker& marker);

// Its own functions that match, by name.
std::vector<Finding> survey_functions(const std::string& path, const std::string& glob);

}  // namespace phaseprof
