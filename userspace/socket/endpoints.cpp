#include "socket/endpoints.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "base/text.h"

namespace phaseprof {
namespace {

// Calls connect() or bind().
bool use_address(decltype(&connect) call, const Fd& socket, const std::string& path) {
  sockaddr_un address{AF_UNIX, {}};
  if (path.empty() || path.size() >= sizeof(address.sun_path)) {
    errno = path.empty() ? ENOENT : ENAMETOOLONG;
    return false;
  }
  path.copy(address.sun_path, path.size());
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
}

bool is_abandoned_socket(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode) &&
         !connect_to(make_packet_socket(), path, std::chrono::seconds(1)) && errno == ECONNREFUSED;
}

bool set_mode(const std::string& path, mode_t mode) {
  return fchmodat(AT_FDCWD, path.c_str(), mode, AT_SYMLINK_NOFOLLOW) == 0;
}

}  // namespace

Fd make_packet_socket() {
  Fd created(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  if (!created) {
    throw system_error("cannot create a socket", errno);
  }
  return created;
}

bool connect_to(const Fd& socket, const std::string& path, Nanos patience) {
  const timeval limit{std::chrono::ceil<std::chrono::seconds>(patience).count(), 0};
  setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
  return use_address(connect, socket, path);
}

Listener::Listener(std::string path) : path_(std::move(path)), socket_(make_packet_socket()) {
  if (const std::string folder = directory_name(path_); mkdir(folder.c_str(), 0755) == 0) {
    set_mode(folder, 0755);
  }
  if (is_abandoned_socket(path_)) {
    unlink(path_.c_str());
  }
  if (!use_address(bind, socket_, path_) || !set_mode(path_, 0666) ||
      fcntl(socket_.get(), F_SETFL, O_NONBLOCK) != 0 || listen(socket_.get(), SOMAXCONN) != 0) {
    const int code = errno;
    throw Error(fmt::format("cannot listen on '{}': {}", printable(path_), errno_text(code)),
                code == EADDRINUSE
                    ? "stop the service that has it, or give --socket another path"
                    : "give --socket a short path in a directory that can be written");
  }
}

Listener::~Listener() {
  unlink(path_.c_str());
}

Peer peer_of(int connection) {
  ucred credentials{};
  socklen_t size = sizeof(credentials);
  if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) {
    throw system_error("cannot tell who is asking", errno);
  }
  Peer peer{credentials.pid, {credentials.uid, credentials.gid, {}}};
  // The first call fails, and says how much room the groups need.
  size = 0;
  getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);
  peer.account.groups.resize(size / sizeof(gid_t));
  if (getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, peer.account.groups.data(), &size) != 0) {
    throw system_error("cannot tell the groups of who is asking", errno);
  }
  return peer;
}

Fd open_process(int pid) {
  return Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

bool has_exited(const Fd& process) {
  pollfd ended{process.get(), POLLIN, 0};
  return !process || TEMP_FAILURE_RETRY(poll(&ended, 1, 0)) != 0;
}

}  // namespace phaseprof
