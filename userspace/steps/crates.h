// How cargo spells the names of crates in paths.
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace phaseprof {

// Returns "serde" for "serde-0123456789abcdef", and an empty string for a name without such a hash.
inline std::string without_cargo_hash(std::string_view name) {
  constexpr size_t kHashDigits = 16;
  const size_t dash = name.rfind('-');
  const bool has_hash = dash != name.npos && name.size() - dash - 1 == kHashDigits &&
                        name.find_first_not_of("0123456789abcdef", dash + 1) == name.npos;
  return std::string(has_hash ? name.substr(0, dash) : "");
}

// A build may hold two versions of one crate. A crate from a registry is built in a directory such
// as syn-1.0.109, and is then named "syn v1.0.109", as cargo prints it. The directory also has the
// dashes of the package's name, which are underscores in the crate's.
inline std::string with_crate_version(const std::string& crate, std::string_view directory) {
  const std::string_view folder = base_name(directory);
  std::string pattern = crate + "-?*.?*.?*";
  std::ranges::replace(pattern, '_', '?');
  const bool has_version =
      matches_glob(pattern, folder) && parse_number(folder.substr(crate.size() + 1, 1));
  return has_version ? std::string(folder).replace(crate.size(), 1, " v") : crate;
}

}  // namespace phaseprof
