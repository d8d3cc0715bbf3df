#include "steps/written_files.h"

namespace phaseprof {

void WrittenFiles::add(const std::string& path) {
  moves_.erase(path);
  if (paths_.size() < kMaxPaths) {
    paths_.insert(path);
  }
}

void WrittenFiles::note_move(const std::string& from, const std::string& to) {
  for (auto& [first_name, last_name] : moves_) {
    if (last_name == from) {
      last_name = to;
    }
  }
  if (moves_.size() < kMaxPaths) {
    moves_[from] = to;
  }
}

void WrittenFiles::rename(const std::string& from, const std::string& to) {
  paths_.erase(from);
  note_move(from, to);
  add(to);
}

void WrittenFiles::remove(const std::string& path) {
  if (paths_.erase(path) != 0) {
    note_move(path, "");
  }
}

std::string WrittenFiles::last_name_of(const std::string& path) const {
  const auto moved = moves_.find(path);
  return moved == moves_.end() ? path : moved->second;
}

}  // namespace phaseprof
