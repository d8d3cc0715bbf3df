#include "service/listening_socket.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <cerrno>

#include "base/error.h"
#include "base/text.h"

namespace phaseprof {
namespace {

// Without a limit the kernel would hold megabytes for each client that does not read.
constexpr int kSendBufferBytes = 256 << 10;

struct Address {
  std::string host;
  bool is_ipv6 = false;
  sockaddr_in ipv4{.sin_family = AF_INET};
  sockaddr_in6 ipv6{.sin6_family = AF_INET6};

  sockaddr* raw() {
    return is_ipv6 ? reinterpret_cast<sockaddr*>(&ipv6) : reinterpret_cast<sockaddr*>(&ipv4);
  }
  socklen_t size() const { return is_ipv6 ? sizeof(ipv6) : sizeof(ipv4); }
  std::string text() const {
    return fmt::format("{}:{}", host, ntohs(is_ipv6 ? ipv6.sin6_port : ipv4.sin_port));
  }
};

Address parse_address(const std::string& text) {
  const size_t colon = text.rfind(':');
  std::string host = colon == std::string::npos ? "127.0.0.1" : text.substr(0, colon);
  host = host == "localhost" ? "127.0.0.1" : host.empty() ? "0.0.0.0" : host;
  Address address{host, host.starts_with('[') && host.ends_with(']')};
  const int parsed = address.is_ipv6 ? inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(),
                                                 &address.ipv6.sin6_addr)
                                     : inet_pton(AF_INET, host.c_str(), &address.ipv4.sin_addr);
  const std::optional<uint64_t> port = parse_number(text.substr(colon + 1));
  if (!port || *port > UINT16_MAX || parsed != 1) {
    throw Error(fmt::format("'{}' is not an address to listen on", printable(text)),
                "write it like 127.0.0.1:19464, [::1]:19464, or :19464 for every IPv4 address");
  }
  address.ipv4.sin_port = address.ipv6.sin6_port = htons(*port);
  return address;
}

bool set_option(const Fd& socket, int level, int name, int value) {
  return setsockopt(socket.get(), level, name, &value, sizeof(value)) == 0;
}

}  // namespace

std::string checked_address(const std::string& text) {
  return parse_address(text).text();
}

ListeningSocket listen_on(const std::string& address) {
  Address own = parse_address(address);
  socklen_t size = own.size();
  Fd listener(socket(own.raw()->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!listener || !set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1) ||
      !set_option(listener, SOL_SOCKET, SO_SNDBUF, kSendBufferBytes) ||
      (own.is_ipv6 && !set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 1)) ||
      bind(listener.get(), own.raw(), size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), own.raw(), &size) != 0) {
    throw Error(fmt::format("cannot listen on {}: {}", address, errno_text(errno)),
                "stop whatever has that port, or set another address with listen or --listen");
  }
  return {std::move(listener), own.text()};
}

}  // namespace phaseprof
