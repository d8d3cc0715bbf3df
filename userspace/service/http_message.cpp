#include "service/http_message.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <filesystem>

#include "base/text.h"
#include "exporters/gzip.h"

namespace phaseprof {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kLeastBytesToCompress = 4096;

std::string trimmed(std::string_view text) {
  return std::string(absl::StripAsciiWhitespace(std::string(text)));
}

// A percent sign that two hexadecimal digits do not follow stands for itself.
std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = text[at] == '%' && at + 2 < text.size()
                          ? parse_number(text.substr(at + 1, 2), 16)
                          : std::nullopt;
    plain += byte ? static_cast<char>(*byte) : text[at];
    at += byte ? 2 : 0;
  }
  return plain;
}

// Finds a value in a list of NAME=VALUE pairs, such as a query or a Cookie header.
std::optional<std::string> value_in(std::string_view list, char separator, std::string_view name) {
  for (const std::string_view pair : split(list, separator)) {
    const size_t equals = pair.find('=');
    if (equals != kNone && trimmed(pair.substr(0, equals)) == name) {
      return trimmed(pair.substr(equals + 1));
    }
  }
  return std::nullopt;
}

bool read_request_line(const std::string& line, HttpRequest& request) {
  const std::vector<std::string_view> words = split(line, ' ');
  if (words.size() != 3 || !words[2].starts_with("HTTP/1.")) {
    return false;
  }
  std::string_view target = words[1];
  // A client that takes us for a proxy sends the whole URL.
  if (constexpr std::string_view kScheme = "http://"; target.starts_with(kScheme)) {
    const size_t slash = target.find('/', kScheme.size());
    target = slash == kNone ? "/" : target.substr(slash);
  }
  const size_t question = target.find('?');
  request.method = words[0];
  request.path =
      std::filesystem::path(percent_decoded(target.substr(0, question))).lexically_normal();
  request.query = question == kNone ? "" : target.substr(question + 1);
  return target.starts_with('/');
}

bool read_header(std::string_view line, HttpRequest& request) {
  const size_t colon = line.find(':');
  if (colon == kNone) {
    return false;
  }
  const std::string name = absl::AsciiStrToLower(std::string(line.substr(0, colon)));
  std::string value = trimmed(line.substr(colon + 1));
  if (name == "authorization") {
    request.authorization = std::move(value);
  } else if (name == "host") {
    request.host = std::move(value);
  } else if (name == "cookie") {
    request.cookies += value + ";";
  } else if (name == "accept-encoding") {
    request.accepts_gzip = value.find("gzip") != kNone;
  }
  return true;
}

std::string_view reason_phrase(int status) {
  switch (status) {
    case 200:
      return "OK";
    case 400:
      return "Bad Request";
    case 401:
      return "Unauthorized";
    case 403:
      return "Forbidden";
    case 404:
      return "Not Found";
    case 405:
      return "Method Not Allowed";
    case 503:
      return "Service Unavailable";
    default:
      return "Internal Server Error";
  }
}

}  // namespace

std::optional<std::string> HttpRequest::parameter(std::string_view name) const {
  std::optional<std::string> value = value_in(query, '&', name);
  if (!value) {
    return std::nullopt;
  }
  std::ranges::replace(*value, '+', ' ');
  return percent_decoded(*value);
}

std::string HttpRequest::cookie(std::string_view name) const {
  return value_in(cookies, ';', name).value_or("");
}

std::optional<std::string_view> find_request_head(std::string_view received) {
  const size_t end = std::min(received.find("\n\r\n"), received.find("\n\n"));
  return end == kNone ? std::nullopt : std::optional(received.substr(0, end));
}

std::optional<HttpRequest> parse_request(std::string_view head) {
  const std::string text = trimmed(head);
  const std::vector<std::string_view> lines = split(text, '\n');
  HttpRequest request;
  bool is_good = !lines.empty() && read_request_line(trimmed(lines.front()), request);
  for (size_t at = 1; is_good && at < lines.size(); ++at) {
    is_good = read_header(lines[at], request);
  }
  return is_good ? std::optional(std::move(request)) : std::nullopt;
}

std::string format_response(const HttpRequest& request, HttpResponse response) {
  const bool is_packed = request.accepts_gzip && response.type.starts_with("text/plain") &&
                         response.body.size() >= kLeastBytesToCompress;
  if (is_packed) {
    response.body = gzip(response.body);
  }
  const std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n{}{}{}{}"
      "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\nX-Frame-Options: DENY\r\n"
      "Referrer-Policy: no-referrer\r\nConnection: close\r\n\r\n",
      response.status, reason_phrase(response.status), response.type, response.body.size(),
      response.headers, is_packed ? "Content-Encoding: gzip\r\n" : "",
      response.status == 401 ? "WWW-Authenticate: Basic realm=\"phaseprof\"\r\n" : "",
      response.status == 405 ? "Allow: GET, HEAD\r\n" : "");
  return request.method == "HEAD" ? head : head + std::move(response.body);
}

}  // namespace phaseprof
