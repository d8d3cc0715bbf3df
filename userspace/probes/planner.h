#pragma once

#include <string>
#include <vector>

#include "model/markers.h"
#include "sandbox/sandbox_client.h"

namespace phaseprof {

// The functions and probe sites that the markers resolve to in one file. Groups and sites have no
// ids yet.
struct FilePlan {
  struct Entry {
    const Marker* marker = nullptr;
    std::vector<FunctionSymbol> functions;
    std::vector<Site> sites;
    // Why it has no sites, as an error's text. Empty if it simply is not there.
    std::string problem;
    // If set, the marker's other functions are probed even if this one has a problem.
    bool is_one_of_many = false;
  };

  std::vector<Entry> entries;
};

// Whether a marker is meant for the file at this canonical path.
bool is_meant_for(const Marker& marker, const std::string& path);

// Also takes the markers that phaseprof.h leaves and that allocators need, if they are given.
FilePlan plan_file(SandboxClient& sandbox, int file, const std::string& path,
                   const Description& description, const std::vector<const Marker*>& markers);

}  // namespace phaseprof
