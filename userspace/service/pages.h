#pragma once

#include <mutex>
#include <string>

#include "service/http_server.h"

namespace phaseprof {

// The service's web pages: the list of its builds, one build, two builds side by side, or the
// finished windows in a range of time. Any thread may ask, and one is answered at a time, since a
// page holds all its windows in memory.
class Pages {
 public:
  explicit Pages(std::string directory) : directory_(std::move(directory)) {}

  HttpResponse answer(const HttpRequest& request);

 private:
  std::string directory_;
  std::mutex mutex_;
};

}  // namespace phaseprof
