// What a handler of the HTTP server gets and returns. Requests have no bodies.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace phaseprof {

inline constexpr const char* kHtmlType = "text/html; charset=utf-8";

using HttpFields = std::map<std::string, std::string>;

struct HttpRequest {
  std::string path;  // Decoded, and without `.`, `..` or doubled slashes.
  std::string authorization;
  std::string host;
  HttpFields parameters;  // Of the query, decoded.
  HttpFields cookies;

  std::optional<std::string> parameter(const std::string& name) const {
    return parameters.contains(name) ? std::optional(parameters.at(name)) : std::nullopt;
  }
  // Empty if there is none.
  std::string cookie(const std::string& name) const {
    return cookies.contains(name) ? cookies.at(name) : "";
  }
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string type = "text/plain; charset=utf-8";
  HttpFields headers;  // Besides those that every answer has.
};

}  // namespace phaseprof
