#pragma once

#include <map>
#include <set>
#include <string>

namespace phaseprof {

// The files that the processes of one step have written and left behind, by absolute path. A file
// that they deleted again is forgotten, and one that they renamed is known by its last name.
class WrittenFiles {
 public:
  // A step is named after one file, so it is no loss to forget the rest of a great many.
  static constexpr size_t kMaxPaths = 256;

  void add(const std::string& path);
  void rename(const std::string& from, const std::string& to);
  void remove(const std::string& path);

  const std::set<std::string>& paths() const { return paths_; }
  // The name that the file at `path` has now. It is empty if the step wrote the file and then
  // deleted it, and `path` itself if nothing is known of the file.
  std::string last_name_of(const std::string& path) const;

 private:
  void note_move(const std::string& from, const std::string& to);

  std::set<std::string> paths_;
  std::map<std::string, std::string> moves_;  // An empty value stands for a deletion.
};

}  // namespace phaseprof
