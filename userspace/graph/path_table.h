#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "model/events.h"
#include "model/graph_rows.h"

namespace phaseprof {

// A path in a PathTable, or 0 for one that is unknown. Only some of them get a row and a PathId.
enum class PathKey : uint32_t {};

// Holds the text of each path once.
class PathTable {
 public:
  static constexpr size_t kMaxPaths = 2'000'000;
  static constexpr size_t kMaxBytes = size_t{256} << 20;

  // Tables that add to the same rows must share `last_id`.
  PathTable(std::vector<PathRow>& rows, PathId& last_id) : rows_(rows), last_id_(last_id) {}

  // Returns 0 if the path is new and the table is full.
  PathKey intern(std::string_view path);
  // Returns 0 if the path is new.
  PathKey find(std::string_view path) const;
  // The path through which a file was opened. BPF sends its text only with the first such open.
  PathKey path_of(const FileAccess& open);
  // Whether path_of() would know the path without being given its text.
  bool knows_path_of(const FileAccess& open) const;
  // The text stays where it is for as long as the table lives.
  const std::string& text(PathKey path) const { return entries_.at(raw(path) - 1).text; }
  // Adds the path's row the first time.
  PathId id_of(PathKey path);

 private:
  struct Entry {
    std::string text;
    PathId id{};
  };

  struct SentName {
    uint64_t name = 0;
    PathKey path{};
  };

  std::vector<PathRow>& rows_;
  PathId& last_id_;
  std::deque<Entry> entries_;
  absl::flat_hash_map<std::string_view, PathKey> keys_;
  // Mirrors BPF's cache of the names that it has sent. Each slot also keeps the name before the
  // latest, as another CPU may have been about to use that one when it was evicted.
  absl::flat_hash_map<uint64_t, std::array<SentName, 2>> sent_;
  size_t bytes_ = 0;
};

}  // namespace phaseprof
