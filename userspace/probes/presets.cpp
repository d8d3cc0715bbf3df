#include "probes/presets.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "probes/marker_file.h"

namespace phaseprof {

std::vector<MarkerSet> all_presets() {
  const std::initializer_list<std::pair<const char*, std::string_view>> files = {
#include "presets.inc"
  };
  std::vector<MarkerSet> sets;
  for (const auto& [name, text] : files) {
    sets.push_back(parse_marker_file(text, name));
  }
  return sets;
}

MarkerSet select_presets(bool with_defaults, const std::vector<std::string>& names) {
  MarkerSet selected;
  std::vector<std::string> known;
  for (const MarkerSet& set : all_presets()) {
    const Preset& preset = set.presets.front();
    known.push_back(preset.name);
    if ((with_defaults && preset.is_default) || std::ranges::count(names, preset.name) != 0) {
      selected.append(set);
    }
  }
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0) {
      throw Error("there is no preset '" + printable(name) + "'",
                  "choose from " + join(known, ", "));
    }
  }
  return selected;
}

}  // namespace phaseprof
