#pragma once

#include <deque>

#include "base/mutex.h"
#include "files/root_table.h"
#include "model/events.h"

namespace phaseprof {

// Puts the words of `@FILE` in its place. A build tool deletes the file as soon as the step ends,
// so one thread reads it ahead, at the exec, for another that comes to the event later.
class ResponseFiles {
 public:
  static constexpr size_t kMaxBytes = size_t{1} << 20;  // For all of one command's.

  // `roots` must outlive this.
  explicit ResponseFiles(RootTable& roots) : roots_(roots) {}

  void read_ahead(const Event& event);
  // A file that cannot be read, or whose file system does not answer, stays a word.
  void expand(const Event& event, CommandEvent& command);

 private:
  using Texts = std::vector<std::optional<std::string>>;

  struct Held {
    ProcessKey process{};
    Nanos time{};
    Texts texts;
    size_t bytes = 0;
  };

  Held read(const Event& event, const CommandEvent& command);

  RootTable& roots_;
  Mutex mutex_;
  std::deque<Held> held_ ABSL_GUARDED_BY(mutex_);
  size_t held_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace phaseprof
