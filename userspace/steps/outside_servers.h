// Finds the local servers outside the target that the target hands its work to.
//
// `bazel build` is a small client. If the Bazel server was already running, every compiler is the
// server's child, and a recording of the client holds none of the build. So when a profiled process
// connects to a local socket, we find the process that listens there and follow its CPU time in
// /proc. Most such peers, like a name service cache, do next to nothing and are not reported.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "files/stall_guard.h"

namespace phaseprof {

// The other end of a connection within this host.
struct LocalPeer {
  int pid = 0;        // For a Unix socket.
  uint16_t port = 0;  // For TCP on the loopback interface.
};

struct OutsideServer {
  int pid = 0;
  std::string name;
  std::string client;        // The tool that first connected to it.
  bool is_known = false;     // It is a build tool's server, so any use of it counts.
  bool is_included = false;  // It was added to the target, as by `record --include`.
  Nanos first_used{};
  uint64_t start_ticks = 0;  // Tells it from a later process with the same pid.
  Nanos cpu_at_first{};
  Nanos cpu{};  // What it and its finished children have used since the first connection.
};

class OutsideServers {
 public:
  // Finding a port's listener reads much of /proc, and a test suite may open thousands of ports.
  static constexpr size_t kMaxPeers = 64;

  // Returns the peer's pid the first time that it is asked about that peer, and otherwise 0.
  int find_new_peer(int client_pid, LocalPeer peer);
  // The caller fills in what it knows: the pid, the client, `is_included` and `first_used`.
  void watch(StallGuard& guard, OutsideServer server);
  // Reads the servers' CPU time again. A server may exit before the recording ends.
  void update();
  // The servers that have done a part of the work, the busiest first.
  std::vector<OutsideServer> busy(Nanos time) const;

 private:
  std::set<std::pair<int, uint16_t>> seen_;
  std::map<int, OutsideServer> servers_;
};

}  // namespace phaseprof
