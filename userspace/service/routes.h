#pragma once

#include <functional>
#include <string>

#include "service/http_server.h"
#include "service/live_profiles.h"
#include "service/pages.h"

namespace phaseprof {

// What the service's address offers, and to whom.
struct Routes {
  std::string token;
  std::function<bool()> metrics_need_token;
  std::function<std::string()> health_problem;  // Empty while all is well.
  std::function<std::string()> scrape;
  LiveProfiles* profiles = nullptr;
  Pages* pages = nullptr;

  HttpResponse operator()(const HttpRequest& request) const;
};

}  // namespace phaseprof
