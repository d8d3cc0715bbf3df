// The part of HTTP/1.1 that the service needs: requests without bodies, one to a connection.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace phaseprof {

inline constexpr const char* kHtmlType = "text/html; charset=utf-8";

struct HttpRequest {
  std::string method;
  std::string path;  // Decoded, and without `.`, `..` or doubled slashes.
  std::string query;
  std::string authorization;
  std::string host;
  std::string cookies;
  bool accepts_gzip = false;

  // Of the query, decoded.
  std::optional<std::string> parameter(std::string_view name) const;
  // Empty if there is none.
  std::string cookie(std::string_view name) const;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string type = "text/plain; charset=utf-8";
  std::string headers;  // Further ones, each with its line ending.
};

// The request line and the headers, once the empty line that ends them is among the bytes.
std::optional<std::string_view> find_request_head(std::string_view received);

// Returns nothing if the head is malformed.
std::optional<HttpRequest> parse_request(std::string_view head);

// The bytes to send. Long text is compressed if the request allows it, and HEAD gets no body.
std::string format_response(const HttpRequest& request, HttpResponse response);

}  // namespace phaseprof
