#pragma once

#include <functional>
#include <string>

#include "base/mutex.h"
#include "service/http_server.h"

namespace phaseprof {

// Serves one page on loopback, to whoever has been given its URL.
//
// Other users can reach loopback, and may see a URL among a browser's arguments. So its token works
// once: that visit gets a cookie, and a new URL is announced for the next browser.
class Viewer {
 public:
  using Announce = std::function<void(const std::string& url)>;

  // Throws unless the address is a loopback one and free.
  Viewer(const std::string& address, std::string page, Announce announce);

 private:
  HttpResponse answer(const HttpRequest& request);
  void renew_token() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::string page_;
  Announce announce_;
  std::string session_;
  Mutex mutex_;
  std::string token_ ABSL_GUARDED_BY(mutex_);
  std::optional<HttpServer> server_;
};

}  // namespace phaseprof
