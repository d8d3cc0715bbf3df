#include "service/http_exchange.h"

#include <microhttpd.h>

#include <filesystem>
#include <memory>

#include "exporters/encoding/gzip.h"

namespace phaseprof {
namespace {

constexpr size_t kLeastBytesToCompress = 4096;

std::string header(MHD_Connection* connection, const char* name) {
  const char* value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
  return value != nullptr ? value : "";
}

HttpFields fields_of_kind(MHD_Connection* connection, MHD_ValueKind kind) {
  HttpFields fields;
  const auto add = [](void* into, MHD_ValueKind, const char* name, const char* value) {
    static_cast<HttpFields*>(into)->emplace(name, value != nullptr ? value : "");
    return MHD_YES;
  };
  MHD_get_connection_values(connection, kind, add, &fields);
  return fields;
}

}  // namespace

HttpRequest read_request(MHD_Connection* connection, const char* path) {
  return {std::filesystem::path(path).lexically_normal(), header(connection, "Authorization"),
          header(connection, "Host"), fields_of_kind(connection, MHD_GET_ARGUMENT_KIND),
          fields_of_kind(connection, MHD_COOKIE_KIND)};
}

bool accepts_gzip(MHD_Connection* connection) {
  return header(connection, "Accept-Encoding").find("gzip") != std::string::npos;
}

void compress_text(HttpResponse& response) {
  if (response.type.starts_with("text/plain") && response.body.size() >= kLeastBytesToCompress) {
    response.body = gzip(response.body);
    response.headers["Content-Encoding"] = "gzip";
  }
}

bool queue_response(MHD_Connection* connection, HttpResponse response) {
  response.headers.insert({{"Content-Type", response.type},
                           {"Cache-Control", "no-store"},
                           {"X-Content-Type-Options", "nosniff"},
                           {"X-Frame-Options", "DENY"},
                           {"Referrer-Policy", "no-referrer"},
                           {"Connection", "close"}});
  if (response.status == MHD_HTTP_UNAUTHORIZED) {
    response.headers["WWW-Authenticate"] = "Basic realm=\"phaseprof\"";
  }
  const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> made(
      MHD_create_response_from_buffer(response.body.size(), response.body.data(),
                                      MHD_RESPMEM_MUST_COPY),
      MHD_destroy_response);
  if (!made) {
    return false;
  }
  for (const auto& [name, value] : response.headers) {
    MHD_add_response_header(made.get(), name.c_str(), value.c_str());
  }
  return MHD_queue_response(connection, response.status, made.get()) == MHD_YES;
}

}  // namespace phaseprof
