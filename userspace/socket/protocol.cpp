#include "socket/protocol.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace phaseprof {
namespace {

// Returns the events that came, or 0 at the deadline.
int wait_for_events(int socket, short events, Nanos deadline) {
  pollfd source{socket, events, 0};
  while (poll(&source, 1, milliseconds_until(deadline)) < 0 && errno == EINTR) {
  }
  return source.revents;
}

}  // namespace

bool send_packet(int socket, PacketKind kind, std::string_view body, Nanos deadline) {
  std::string bytes(1, static_cast<char>(kind));
  bytes += body.substr(0, kMaxPacketBytes);
  while (send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
    if (errno != EAGAIN || wait_for_events(socket, POLLOUT, deadline) == 0) {
      return false;
    }
  }
  return true;
}

std::optional<Packet> receive_packet(int socket, Nanos deadline) {
  if (wait_for_events(socket, POLLIN, deadline) == 0) {
    return std::nullopt;
  }
  int has_credentials = 0;
  socklen_t size = sizeof(has_credentials);
  getsockopt(socket, SOL_SOCKET, SO_PASSCRED, &has_credentials, &size);
  // There is room for credentials alone, so the kernel discards any descriptors.
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
  std::string bytes(1 + kMaxPacketBytes, '\0');
  iovec part{bytes.data(), bytes.size()};
  msghdr header{nullptr, 0, &part, 1, control.data(), has_credentials != 0 ? control.size() : 0, 0};
  ssize_t count = recvmsg(socket, &header, MSG_DONTWAIT);
  // A peer that hung up without reading all that we sent may still have left us its reason.
  if (count < 0 && errno == ECONNRESET) {
    count = recvmsg(socket, &header, MSG_DONTWAIT);
  }
  if (count <= 0) {
    return std::nullopt;
  }
  Packet packet{static_cast<PacketKind>(bytes.front()), bytes.substr(1, count - 1),
                (header.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) != 0};
  if (const cmsghdr* first = CMSG_FIRSTHDR(&header);
      first != nullptr && first->cmsg_type == SCM_CREDENTIALS) {
    ucred sender{};
    std::memcpy(&sender, CMSG_DATA(first), sizeof(sender));
    packet.sender = sender.pid;
  }
  return packet;
}

bool has_hung_up(int socket) {
  return wait_for_events(socket, POLLRDHUP, {}) != 0;
}

}  // namespace phaseprof
