// Pairs the things of one build with those of another, although the builds ran in different
// folders.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

namespace phaseprof {

// Each array has the base side first, and then the new side.
template <typename Entry>
struct Matches {
  std::vector<std::array<const Entry*, 2>> pairs;
  std::array<std::vector<const Entry*>, 2> left;
};

// Pairs up the entries in `left`, which have no exact match by name. Directories may be named
// differently, as in out-a/src/x.o and out-b/src/x.o. So two entries match if they have the same
// source file name and share a path suffix that no other such entry on either side has. Longer
// suffixes are matched first.
template <typename Entry>
void match_by_path_suffix(Matches<Entry>& result) {
  constexpr int kMaxDroppedFolders = 32;
  struct Match {
    std::array<const Entry*, 2> entries{};
    std::array<int, 2> counts{};
  };
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, Match> matches;
  for (size_t side = 0; side < result.left.size(); ++side) {
    for (const Entry* entry : result.left[side]) {
      std::string_view name = entry->first;
      for (int dropped = 0; dropped < kMaxDroppedFolders && !name.empty(); ++dropped) {
        Match& match = matches[{name, entry->second.source}];
        match.entries[side] = entry;
        ++match.counts[side];
        name.remove_prefix(std::min(name.find('/'), name.size() - 1) + 1);
      }
    }
  }
  std::vector<std::pair<std::string_view, const Match*>> unique;
  for (const auto& [key, match] : matches) {
    if (match.counts == std::array{1, 1}) {
      unique.emplace_back(key.first, &match);
    }
  }
  std::ranges::sort(unique, std::greater(),
                    [](const auto& each) { return std::pair(each.first.size(), each.first); });
  absl::flat_hash_set<const Entry*> taken;
  for (const auto& [ending, match] : unique) {
    if (!taken.contains(match->entries[0]) && !taken.contains(match->entries[1])) {
      taken.insert(match->entries.begin(), match->entries.end());
      result.pairs.push_back(match->entries);
    }
  }
  for (std::vector<const Entry*>& entries : result.left) {
    std::erase_if(entries, [&taken](const Entry* entry) { return taken.contains(entry); });
  }
}

// The maps are keyed by name, and their values have a `source`.
template <typename Map>
Matches<typename Map::value_type> match_names(const Map& base, const Map& now) {
  Matches<typename Map::value_type> result;
  for (const auto& entry : base) {
    if (const auto other = now.find(entry.first); other != now.end()) {
      result.pairs.push_back({&entry, &*other});
    } else {
      result.left[0].push_back(&entry);
    }
  }
  for (const auto& entry : now) {
    if (!base.contains(entry.first)) {
      result.left[1].push_back(&entry);
    }
  }
  match_by_path_suffix(result);
  return result;
}

}  // namespace phaseprof
