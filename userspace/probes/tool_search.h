// Finds programs and libraries before they run.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "probes/marker_set.h"
#include "sandbox/answers.h"

namespace phaseprof {

// What the profiled command will have in its environment.
struct SearchPlaces {
  std::string path;
  std::string library_path;
  std::string home;
  // Folders of toolchains that are not on the PATH, or one of their programs. Each may be a glob.
  std::vector<std::string> toolchains;
};

// Empty if there is nothing at the path.
std::string canonical_path(const std::string& path);

// The canonical paths of the programs on PATH whose names match a shell pattern.
std::set<std::string> find_programs(const std::string& pattern, const SearchPlaces& places);

// The tools on PATH, at the preset's own paths, and in the toolchains.
std::set<std::string> find_preset_tools(const Preset& preset, const SearchPlaces& places);

// Whether any of the presets has a tool in that toolchain.
bool has_preset_tools(const std::string& toolchain, const std::vector<Preset>& presets);

// Where the dynamic loader may find a library that the file at `path` needs, likeliest first.
std::vector<std::string> library_candidates(const std::string& library, const std::string& path,
                                            const Description& description,
                                            const SearchPlaces& places);

}  // namespace phaseprof
