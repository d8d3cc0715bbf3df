#include "graph/path_table.h"

#include "base/text.h"

namespace phaseprof {

PathKey PathTable::find(std::string_view path) const {
  const auto found = keys_.find(path);
  return found != keys_.end() ? found->second : PathKey{};
}

PathKey PathTable::intern(std::string_view path) {
  const PathKey known = find(path);
  if (known != PathKey{} || entries_.size() >= kMaxPaths || bytes_ + path.size() > kMaxBytes) {
    return known;
  }
  bytes_ += path.size();
  const std::string& text = entries_.emplace_back(Entry{std::string(path)}).text;
  return keys_[text] = PathKey{static_cast<uint32_t>(entries_.size())};
}

PathKey PathTable::path_of(const FileAccess& open) {
  auto& [latest, earlier] = sent_[open.name % FileAccess::kNameSlots];
  if (!open.path.empty() && open.name != 0) {
    if (latest.name != open.name) {
      earlier = latest;
    }
    latest = {open.name, intern(open.path)};
  }
  if (latest.name == open.name) {
    return latest.path;
  }
  return earlier.name == open.name ? earlier.path : PathKey{};
}

bool PathTable::knows_path_of(const FileAccess& open) const {
  const auto slot = sent_.find(open.name % FileAccess::kNameSlots);
  return slot != sent_.end() && slot->second[0].name == open.name;
}

PathId PathTable::id_of(PathKey path) {
  Entry& entry = entries_.at(raw(path) - 1);
  if (entry.id == PathId{}) {
    entry.id = next_id(last_id_);
    rows_.push_back({entry.id, printable(entry.text)});
  }
  return entry.id;
}

}  // namespace phaseprof
