#pragma once

#include <deque>

#include "base/mutex.h"
#include "files/root_table.h"
#include "model/events.h"

namespace phaseprof {

// Replaces each `@FILE` argument with the words in that file. A build tool deletes the file as soon
// as the step ends. So one thread reads it early, at the exec, and keeps the text for the thread
// that handles the event later.
class ResponseFiles {
 public:
  // The limit for all the files of one command.
  static constexpr size_t kMaxBytes = size_t{1} << 20;

  // `roots` must outlive this.
  explicit ResponseFiles(RootTable& roots) : roots_(roots) {}

  void read_ahead(const Event& event);
  // If a file cannot be read, or its file system times out, its `@FILE` argument is left as it is.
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
