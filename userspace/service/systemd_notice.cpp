// The protocol is one datagram. It is written out here because libsystemd cannot be linked
// statically, which the portable program needs.
#include "service/systemd_notice.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdlib>

#include "base/fd.h"
#include "base/text.h"

namespace phaseprof {

void notify_systemd(std::string_view state) {
  const char* variable = secure_getenv("NOTIFY_SOCKET");
  const std::string_view path = variable != nullptr ? variable : "";
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof(address.sun_path)) {
    return;
  }
  path.copy(std::data(address.sun_path), path.size());
  // A leading @ stands for the zero byte of an abstract address.
  address.sun_path[0] = path.starts_with('@') ? '\0' : path.front();
  const Fd sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(sender.get(), state.data(), state.size(), MSG_NOSIGNAL,
         reinterpret_cast<const sockaddr*>(&address),
         offsetof(sockaddr_un, sun_path) + path.size());
}

std::optional<Nanos> watchdog_timeout() {
  const char* variable = secure_getenv("WATCHDOG_USEC");
  const uint64_t microseconds = parse_number(variable != nullptr ? variable : "").value_or(0);
  if (microseconds == 0 || microseconds > UINT32_MAX) {
    return std::nullopt;
  }
  return std::chrono::microseconds(microseconds);
}

}  // namespace phaseprof
