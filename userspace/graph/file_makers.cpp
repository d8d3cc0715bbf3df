#include "graph/file_makers.h"

#include <algorithm>

namespace phaseprof {

const FileMakers::Name* FileMakers::find_name(PathKey path) const {
  const auto found = names_.find(path);
  return found != names_.end() ? &found->second : nullptr;
}

bool FileMakers::exists(PathKey path) const {
  return names_.contains(path);
}

void FileMakers::set_name(PathKey path, const Name& name) {
  if (path == PathKey{}) {
    return;
  }
  // The new path is counted first, as the old one may be the file's only other path.
  if (name.inode) {
    ++files_[*name.inode].paths;
  }
  remove(path);
  names_[path] = name;
  sorted_names_[paths_.text(path)] = path;
}

void FileMakers::remove(PathKey path) {
  const auto entry = names_.extract(path);
  if (!entry) {
    return;
  }
  sorted_names_.erase(paths_.text(path));
  if (const std::optional<Inode> inode = entry.mapped().inode;
      inode && --files_[*inode].paths <= 0) {
    files_.erase(*inode);
  }
}

bool FileMakers::add_writer(const FileAccess& open, PathKey path, ProcessId process,
                            std::optional<ProcessKey> program) {
  const FileVersion& version = open.version;
  if (files_.size() >= kMaxFiles && !files_.contains(version.inode)) {
    return false;
  }
  // An empty file is new or has just been truncated, so nothing of its earlier writers is left.
  // That also covers a reused inode number on a file system without generations.
  const bool is_empty = version.size == 0;
  if (const Name* name = find_name(path); name == nullptr || is_empty) {
    set_name(path, {version.inode});
  } else if (name->inode != version.inode) {
    set_name(path, {version.inode, name->mover});
  }
  File& file = files_[version.inode];
  file.opened_by = program.value_or(file.opened_by);
  if (is_empty) {
    file.writers.clear();
  }
  if (std::ranges::count(file.writers, process, &Writer::process) == 0) {
    file.writers.push_back({process, open.time, version.change_time, version.size});
  }
  if (file.writers.size() > kMaxWriters) {
    file.writers.erase(file.writers.begin());
  }
  return true;
}

bool FileMakers::was_opened_by(const Inode& inode, ProcessKey program) const {
  const auto found = files_.find(inode);
  return found != files_.end() && found->second.opened_by == program;
}

FileMakers::Makers FileMakers::makers_of(const FileVersion& version, PathKey path) const {
  Makers makers;
  if (const auto file = files_.find(version.inode); file != files_.end()) {
    for (const Writer& writer : file->second.writers) {
      // Some programs open a file for writing, and then only read it.
      if (writer.size == 0 || writer.size != version.size ||
          writer.change_time != version.change_time) {
        makers.push_back({writer.process, writer.opened});
      }
    }
  }
  if (const Name* name = find_name(path); name != nullptr && name->mover) {
    makers.push_back(*name->mover);
  }
  return makers;
}

FileMakers::Makers FileMakers::makers_at(PathKey path) const {
  const Name* name = find_name(path);
  return name != nullptr ? makers_of({name->inode.value_or(Inode{})}, path) : Makers();
}

bool FileMakers::has_file_in(const std::string& directory) const {
  const auto inside = sorted_names_.lower_bound(directory + "/");
  return inside != sorted_names_.end() && inside->first.starts_with(directory + "/");
}

std::vector<FileMakers::Move> FileMakers::files_moved_by(const Move& rename) const {
  if (sorted_names_.contains(rename.from)) {
    return {rename};
  }
  std::vector<Move> moves;
  const std::string directory = rename.from + "/";
  for (auto at = sorted_names_.lower_bound(directory);
       at != sorted_names_.end() && at->first.starts_with(directory); ++at) {
    moves.push_back(
        {std::string(at->first), rename.to + std::string(at->first.substr(rename.from.size()))});
  }
  return moves;
}

void FileMakers::link(PathKey from, PathKey to, const FileMaker& maker) {
  const Name* name = find_name(from);
  set_name(to, {name != nullptr ? name->inode : std::nullopt, maker});
}

}  // namespace phaseprof
