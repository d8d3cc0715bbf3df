#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

struct mg_context;

namespace phaseprof {

inline constexpr const char* kHtmlType = "text/html; charset=utf-8";

// As a numeric address with its port. Throws if it is none.
std::string checked_address(const std::string& text);

struct HttpRequest {
  std::string path;
  std::string query;
  std::string authorization;
  std::string host;
  std::string cookies;

  // Of the query, decoded.
  std::optional<std::string> parameter(const char* name) const;
  // Empty if there is none.
  std::string cookie(const char* name) const;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string type = "text/plain; charset=utf-8";
  std::string headers;  // Further ones, each with its line ending.
};

// Answers GET and HEAD on threads of its own. Requests are bounded in size, time and number.
class HttpServer {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  // Throws if it cannot listen there.
  HttpServer(const std::string& address, Handler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  // With the port that it got, if it asked for port 0.
  const std::string& address() const { return address_; }

 private:
  Handler handler_;
  std::string address_;
  std::unique_ptr<mg_context, void (*)(mg_context*)> context_;
};

}  // namespace phaseprof
