#pragma once

#include <atomic>
#include <string>

#include "base/fd.h"
#include "model/rows.h"
#include "service/config.h"

namespace phaseprof {

// The service's token and windows. Only the owner may write them, and only its group also read.
class StateDirectory {
 public:
  // Makes it and its token if they are missing. Throws if another service is using it.
  explicit StateDirectory(std::string path);

  const std::string& token() const { return token_; }
  // Any thread may ask.
  size_t bytes() const { return bytes_; }

  // Leaves a recording and its folded stacks, each whole or not at all. Throws if it cannot.
  void write_window(Nanos start, Rows rows);
  // The newest window stays, whatever its size.
  void prune(const Retention& retention, Nanos unix_time);

 private:
  std::string path_;
  Fd lock_;
  std::string token_;
  std::atomic<size_t> bytes_ = 0;
};

}  // namespace phaseprof
