#pragma once

#include <mutex>
#include <string>

#include "service/http_server.h"

namespace phaseprof {

// The web page of the finished windows in a range of time. Any thread may ask, and one is answered
// at a time, since a page holds all its windows in memory.
class WindowPages {
 public:
  explicit WindowPages(std::string directory) : directory_(std::move(directory)) {}

  HttpResponse answer(const HttpRequest& request);

 private:
  std::string directory_;
  std::mutex mutex_;
};

}  // namespace phaseprof
