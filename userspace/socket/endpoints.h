// The two ends of the service's Unix socket, and what the kernel says about a peer.
#pragma once

#include <string>

#include "base/account.h"
#include "base/clock.h"
#include "base/fd.h"

namespace phaseprof {

Fd make_packet_socket();

// Returns false on failure, with errno set. It waits up to `patience` for room in the backlog.
bool connect_to(const Fd& socket, const std::string& path, Nanos patience);

// A socket that every user may connect to. It replaces one that a dead service left, and is removed
// with this object.
class Listener {
 public:
  explicit Listener(std::string path);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  int descriptor() const { return socket_.get(); }

 private:
  std::string path_;
  Fd socket_;
};

// The process that connected, and its credentials at that moment, as our namespaces see them.
struct Peer {
  int pid = 0;  // 0 if it is outside our pid namespace.
  Account account;
};

Peer peer_of(int connection);

// A pidfd, which is empty on failure.
Fd open_process(int pid);
bool has_exited(const Fd& process);

}  // namespace phaseprof
