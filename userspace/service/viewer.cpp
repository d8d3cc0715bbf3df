#include "service/viewer.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "service/tokens.h"

namespace phaseprof {
namespace {

// Checking the Host header defeats DNS rebinding: a site that points its own name at loopback still
// sends that name. Any port is accepted, because the port may be forwarded.
bool is_loopback(std::string_view address) {
  const std::string_view host =
      address.substr(0, address.starts_with('[') ? address.find(']') + 1 : address.find(':'));
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") &&
          host.find_first_not_of("0123456789.") == std::string_view::npos);
}

}  // namespace

Viewer::Viewer(const std::string& address, std::string page, Announce announce)
    : page_(std::move(page)), announce_(std::move(announce)), session_(random_token()) {
  if (!is_loopback(address)) {
    throw Error(fmt::format("view listens only on loopback, and {} is not", address),
                "forward the port with ssh -L, or share the file of export --format html");
  }
  const Lock lock(mutex_);
  server_.emplace(address, [this](const HttpRequest& request) { return answer(request); });
  renew_token();
}

void Viewer::renew_token() {
  token_ = random_token();
  announce_(fmt::format("http://{}/?token={}", server_->address(), token_));
}

HttpResponse Viewer::answer(const HttpRequest& request) {
  if (!is_loopback(request.host)) {
    return {403, "this page is served only as localhost, or under a loopback address\n"};
  }
  if (request.path != "/") {
    return {404, "there is only /\n"};
  }
  const Lock lock(mutex_);
  // Cookies are shared among a host's ports.
  const std::string& address = server_->address();
  const std::string name = "phaseprof_" + address.substr(address.rfind(':') + 1);
  if (is_token(request.cookie(name), session_)) {
    return {200, page_, kHtmlType};
  }
  if (!is_token(request.parameter("token").value_or(""), token_)) {
    return {403, "a URL works once; open the latest that phaseprof view has printed\n"};
  }
  renew_token();
  return {200,
          page_,
          kHtmlType,
          {{"Set-Cookie", fmt::format("{}={}; HttpOnly; SameSite=Strict", name, session_)}}};
}

}  // namespace phaseprof
