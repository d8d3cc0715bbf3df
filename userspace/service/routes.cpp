#include "service/routes.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <fmt/format.h>

#include "base/text.h"
#include "exporters/pprof/pprof.h"
#include "service/tokens.h"

namespace phaseprof {
namespace {

constexpr uint64_t kDefaultProfileSeconds = 30;
constexpr uint64_t kMaxProfileSeconds = 300;

// The token may come as a bearer token, or as the Basic password of any user, which is all that `go
// tool pprof` can send.
bool has_token(const HttpRequest& request, std::string_view token) {
  const std::string& header = request.authorization;
  std::string offered = header.substr(header.rfind(' ') + 1);
  if (absl::StartsWithIgnoreCase(header, "Basic ")) {
    std::string pair;
    absl::Base64Unescape(offered, &pair);
    offered = pair.substr(pair.find(':') + 1);
  }
  return is_token(offered, token);
}

HttpResponse profile(const HttpRequest& request, LiveProfiles& profiles) {
  const std::optional<std::string> text = request.parameter("seconds");
  const uint64_t seconds = text ? parse_number(*text).value_or(0) : kDefaultProfileSeconds;
  if (seconds < 1 || seconds > kMaxProfileSeconds) {
    return {400, fmt::format("seconds must be a whole number from 1 to {}\n", kMaxProfileSeconds)};
  }
  const std::optional<Recording> recording = profiles.wait_for(std::chrono::seconds(seconds));
  if (!recording) {
    return {503, fmt::format(
                     "{} profiles are being taken, or the service is stopping; try again later\n",
                     LiveProfiles::kMaxWaiting)};
  }
  return {200, pprof_bytes(Selection(*recording)), "application/octet-stream"};
}

}  // namespace

HttpResponse Routes::operator()(const HttpRequest& request) const {
  if (request.path == "/healthz") {
    const std::string problem = health_problem();
    return problem.empty() ? HttpResponse{200, "ok\n"} : HttpResponse{503, problem + "\n"};
  }
  const bool is_metrics = request.path == "/metrics";
  if ((!is_metrics || metrics_need_token()) && !has_token(request, token)) {
    return {
        401,
        "this needs the token in the state directory; send it as 'Authorization: Bearer TOKEN'\n"};
  }
  if (is_metrics) {
    return {200, scrape(), "text/plain; version=0.0.4; charset=utf-8"};
  }
  if (request.path == "/debug/pprof/profile") {
    return profile(request, *profiles);
  }
  if (request.path == "/") {
    return pages->answer(request);
  }
  return {404, "phaseprof serves /, /metrics, /healthz and /debug/pprof/profile?seconds=N\n"};
}

}  // namespace phaseprof
