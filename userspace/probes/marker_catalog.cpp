#include "probes/marker_catalog.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/error.h"
#include "probes/planner.h"
#include "probes/tool_search.h"
#include "process/tool_name.h"

namespace phaseprof {
namespace {

// Makes a binary that is given by path, or not at all, a canonical path.
void pin_binary(Marker& marker, const std::string& own_executable) {
  if (marker.binary.empty() && marker.kind == MarkerKind::kSampled &&
      (marker.is_optional || own_executable.empty())) {
    return;
  }
  if (marker.binary.empty() && own_executable.empty()) {
    throw Error(marker.origin + ": this target has no one executable",
                "name it, as in BINARY:SYMBOL");
  }
  if (marker.binary.empty()) {
    marker.binary = own_executable;
  } else if (marker.binary.find('/') != std::string::npos) {
    const std::string path = canonical_path(marker.binary);
    if (path.empty() && !marker.is_optional) {
      throw Error(fmt::format("{}: there is no file {}", marker.origin, printable(marker.binary)),
                  "for one that the build will make, give only its base name");
    }
    marker.binary =
        path.empty() ? std::filesystem::absolute(marker.binary).lexically_normal().string() : path;
  }
}

}  // namespace

MarkerCatalog::MarkerCatalog(MarkerSet set, Extras extras, const std::string& own_executable)
    : set_(std::move(set)) {
  for (Marker& marker : set_.markers) {
    pin_binary(marker, own_executable);
  }
  if (extras.header_markers) {
    set_.markers.push_back({.kind = MarkerKind::kHeader,
                            .name = "phaseprof.h",
                            .is_optional = true,
                            .origin = "phaseprof.h"});
  }
  if (extras.allocations) {
    set_.markers.push_back({.kind = MarkerKind::kAllocator,
                            .name = "allocations",
                            .is_optional = true,
                            .origin = "--allocs"});
  }
}

std::vector<const Marker*> MarkerCatalog::markers_for(const std::string& path,
                                                      const Description& description) const {
  std::vector<const Marker*> markers;
  for (const Marker& marker : set_.markers) {
    const bool is_wanted =
        marker.kind == MarkerKind::kHeader
            ? !description.header_sites.empty()
            : marker.kind == MarkerKind::kAllocator || is_meant_for(marker, path);
    // A preset's sampled phases are matched by name in the recording, and need no checking.
    const bool needs_file = marker.kind != MarkerKind::kSampled || marker.preset.empty();
    if (is_wanted && needs_file && description.is_64_bit &&
        (description.is_go || !marker.is_for_go_only)) {
      markers.push_back(&marker);
    }
  }
  return markers;
}

std::vector<const Marker*> MarkerCatalog::markers_named_for(const std::string& path) const {
  std::vector<const Marker*> markers;
  for (const Marker& marker : set_.markers) {
    if (marker.kind != MarkerKind::kSampled && !marker.is_for_go_only &&
        is_meant_for(marker, path)) {
      markers.push_back(&marker);
    }
  }
  return markers;
}

bool MarkerCatalog::is_library_marked(const std::string& name) const {
  return std::ranges::any_of(set_.markers, [&name](const Marker& marker) {
    return !marker.is_for_go_only && is_meant_for(marker, name);
  });
}

bool MarkerCatalog::shares_libraries(const std::string& path) const {
  const std::string tool = tool_name(path).name;
  return std::ranges::any_of(set_.markers, [&tool](const Marker& marker) {
    return marker.is_in_shared_library && matches_any_glob(marker.tools, tool);
  });
}

void MarkerCatalog::note_found(const Marker& marker, const std::vector<FunctionSymbol>& functions) {
  std::set<std::string>& names = found_[&marker];
  // Only sampled phases need the names, and other markers may match new ones for ever.
  for (const FunctionSymbol& function : functions) {
    if (marker.kind == MarkerKind::kSampled) {
      names.insert(function.name);
    }
  }
}

std::vector<SampledPhaseRow> MarkerCatalog::sampled_phases() const {
  std::vector<SampledPhaseRow> rows;
  for (const Marker& marker : set_.markers) {
    if (marker.kind != MarkerKind::kSampled) {
      continue;
    }
    std::set<std::string> functions =
        found_.contains(&marker) ? found_.at(&marker) : std::set<std::string>();
    if (functions.empty()) {
      functions.insert(marker.symbols.begin(), marker.symbols.end());
    }
    for (const std::string& tool :
         marker.tools.empty() ? std::vector<std::string>{"*"} : marker.tools) {
      for (const std::string& function : functions) {
        rows.push_back({tool, function, marker.name,
                        marker.category.empty() ? std::string(kOtherCategory) : marker.category});
      }
    }
  }
  return rows;
}

}  // namespace phaseprof
