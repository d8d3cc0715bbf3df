#pragma once

#include <string>
#include <vector>

#include "model/markers.h"

namespace phaseprof {

// How to find a preset's tools before the command starts.
struct Preset {
  std::string name;
  bool is_default = true;
  std::vector<std::string> programs;  // Globs for names on PATH.
  std::vector<std::string> paths;     // Globs: absolute, under ~/, or relative to those programs.
};

// All that flags, marker files and presets ask for. Of two rules for a tool the earlier wins.
struct MarkerSet {
  std::vector<Marker> markers;
  std::vector<ToolRule> tools;
  std::vector<Preset> presets;

  void append(const MarkerSet& other) {
    markers.insert(markers.end(), other.markers.begin(), other.markers.end());
    tools.insert(tools.end(), other.tools.begin(), other.tools.end());
    presets.insert(presets.end(), other.presets.begin(), other.presets.end());
  }
};

}  // namespace phaseprof
