// Keeps the sandbox's answers about installed toolchains from one run to the next.
//
// Searching the toolchains for markers is most of the cost of starting. A wrong answer could put a
// breakpoint in the wrong place, so an answer is used only for the same question, about the same
// version of the same file, from the same build of phaseprof. The cache is used only if nobody but
// root can write it, and a damaged one is ignored and replaced.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/fd.h"
#include "ipc/messages.h"

namespace phaseprof {

class AnswerCache {
 public:
  // $CACHE_DIRECTORY, as systemd sets it, or else /var/cache/phaseprof.
  static std::string usual_directory();

  // Makes the directory if it can. If that cannot be used, nothing is found or saved.
  explicit AnswerCache(const std::string& directory);

  // Empty if the answer must not be kept, as for a file that has only just been written.
  static std::string key_of(Question question, std::string_view body, int file);
  std::optional<std::string> find(const std::string& key);
  void add(const std::string& key, std::string answer);
  // Does nothing unless an answer was added.
  void save();

 private:
  struct Entry {
    std::string answer;
    bool was_used = false;
  };

  static std::string header();

  Fd directory_;
  std::map<std::string, Entry> entries_;
  bool has_changed_ = false;
};

}  // namespace phaseprof
