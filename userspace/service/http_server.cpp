#include "service/http_server.h"

#include <arpa/inet.h>
#include <civetweb.h>
#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "exporters/gzip.h"

namespace phaseprof {
namespace {

constexpr size_t kLeastBytesToCompress = 4096;

std::string text_or_empty(const char* text) {
  return text != nullptr ? text : "";
}

HttpResponse answer(mg_connection* connection, const mg_request_info& request) {
  const std::string_view method = request.request_method;
  if (method != "GET" && method != "HEAD") {
    return {405, "only GET and HEAD are served\n"};
  }
  try {
    const auto& handler = *static_cast<const HttpServer::Handler*>(request.user_data);
    return handler({text_or_empty(request.local_uri), text_or_empty(request.query_string),
                    text_or_empty(mg_get_header(connection, "Authorization")),
                    text_or_empty(mg_get_header(connection, "Host")),
                    text_or_empty(mg_get_header(connection, "Cookie"))});
  } catch (const std::exception& error) {
    return {500, std::string(error.what()) + "\n"};
  }
}

int serve_request(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  HttpResponse response = answer(connection, request);
  const bool is_packed =
      response.type.starts_with("text/plain") && response.body.size() >= kLeastBytesToCompress &&
      text_or_empty(mg_get_header(connection, "Accept-Encoding")).find("gzip") != std::string::npos;
  if (is_packed) {
    response.body = gzip(response.body);
  }
  const std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n{}{}{}{}"
      "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\nX-Frame-Options: DENY\r\n"
      "Referrer-Policy: no-referrer\r\nConnection: close\r\n\r\n",
      response.status, mg_get_response_code_text(connection, response.status), response.type,
      response.body.size(), response.headers, is_packed ? "Content-Encoding: gzip\r\n" : "",
      response.status == 401 ? "WWW-Authenticate: Basic realm=\"phaseprof\"\r\n" : "",
      response.status == 405 ? "Allow: GET, HEAD\r\n" : "");
  mg_write(connection, head.data(), head.size());
  if (std::string_view(request.request_method) != "HEAD") {
    mg_write(connection, response.body.data(), response.body.size());
  }
  return response.status;
}

// The library says why it could not listen only in its log, and on the thread that starts it.
std::string& first_log_line() {
  thread_local std::string line;
  return line;
}

}  // namespace

std::string checked_address(const std::string& text) {
  const size_t colon = text.rfind(':');
  std::string host = colon == std::string::npos ? "127.0.0.1" : text.substr(0, colon);
  host = host == "localhost" ? "127.0.0.1" : host.empty() ? "0.0.0.0" : host;
  const std::optional<uint64_t> port = parse_number(text.substr(colon + 1));
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  in6_addr bytes{};
  if (!port || *port > UINT16_MAX ||
      inet_pton(is_bracketed ? AF_INET6 : AF_INET,
                (is_bracketed ? host.substr(1, host.size() - 2) : host).c_str(), &bytes) != 1) {
    throw Error(fmt::format("'{}' is not an address to listen on", printable(text)),
                "write it like 127.0.0.1:19464, [::1]:19464, or :19464 for every IPv4 address");
  }
  return fmt::format("{}:{}", host, *port);
}

std::string HttpRequest::cookie(const char* name) const {
  std::string value(cookies.size() + 1, '\0');
  const int size = mg_get_cookie(cookies.c_str(), name, value.data(), value.size());
  return value.substr(0, std::max(size, 0));
}

std::optional<std::string> HttpRequest::parameter(const char* name) const {
  std::string value(query.size() + 1, '\0');
  const int size = mg_get_var(query.data(), query.size(), name, value.data(), value.size());
  return size < 0 ? std::nullopt : std::optional(value.substr(0, size));
}

HttpServer::HttpServer(const std::string& address, Handler handler)
    : handler_(std::move(handler)), context_(nullptr, mg_stop) {
  const std::array<std::array<const char*, 2>, 7> options = {{{"listening_ports", address.c_str()},
                                                              {"num_threads", "32"},
                                                              {"connection_queue", "32"},
                                                              {"max_request_size", "8192"},
                                                              {"request_timeout_ms", "5000"},
                                                              {"enable_keep_alive", "no"},
                                                              {nullptr, nullptr}}};
  mg_callbacks callbacks{};
  callbacks.begin_request = serve_request;
  callbacks.log_message = [](const mg_connection*, const char* line) {
    first_log_line() = first_log_line().empty() ? line : first_log_line();
    return 1;
  };
  mg_init_library(0);
  context_.reset(mg_start(&callbacks, &handler_, const_cast<const char**>(options[0].data())));
  mg_server_port port{};
  if (!context_ || mg_get_server_ports(context_.get(), 1, &port) != 1) {
    const std::string& line = first_log_line();
    const size_t reason = line.rfind('(') + 1;
    throw Error(fmt::format("cannot listen on {}: {}", address,
                            line.substr(reason, line.find(')', reason) - reason)),
                "stop whatever has that port, or set another address with listen or --listen");
  }
  address_ = fmt::format("{}:{}", address.substr(0, address.rfind(':')), port.port);
}

}  // namespace phaseprof
