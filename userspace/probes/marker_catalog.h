#pragma once

#include <map>
#include <set>

#include "model/rows.h"
#include "probes/marker_set.h"
#include "sandbox/answers.h"

namespace phaseprof {

// All the markers that were asked for, which files each is meant for, and which have been found.
class MarkerCatalog {
 public:
  struct Extras {
    bool header_markers = false;
    bool allocations = false;
  };

  // `own_executable` is the target's, for markers that name no binary; it may be empty. Throws if a
  // marker that is not optional names no file.
  MarkerCatalog(MarkerSet set, Extras extras, const std::string& own_executable);

  const std::vector<Marker>& markers() const { return set_.markers; }
  const std::vector<Preset>& presets() const { return set_.presets; }

  // The markers that apply to the file at this canonical path.
  std::vector<const Marker*> markers_for(const std::string& path,
                                         const Description& description) const;
  // The markers that would need probes in the file, judging by its name alone.
  std::vector<const Marker*> markers_named_for(const std::string& path) const;
  bool is_library_marked(const std::string& name) const;
  // Whether the program at this path has markers in a library that it shares with other programs.
  bool shares_libraries(const std::string& path) const;

  void note_found(const Marker& marker, const std::vector<FunctionSymbol>& functions);
  bool was_found(const Marker& marker) const { return found_.contains(&marker); }

  // The phases that are matched by name in the samples, and need no probes.
  std::vector<SampledPhaseRow> sampled_phases() const;

 private:
  MarkerSet set_;
  std::map<const Marker*, std::set<std::string>> found_;  // The names of each marker's functions.
};

}  // namespace phaseprof
