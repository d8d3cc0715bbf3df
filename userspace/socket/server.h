#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/fd.h"
#include "socket/endpoints.h"
#include "socket/request.h"

namespace phaseprof {

// Takes requests from users without root, and starts a worker process for each that it admits. It
// has one thread, which waits for no client and shares nothing with the rest of the service.
class SocketServer {
 public:
  using LogLine = std::function<void(std::string_view)>;

  // Each worker is this program, run with `worker_arguments`. It calls receive_job().
  SocketServer(const std::string& path, std::vector<std::string> worker_arguments, LogLine log);
  SocketServer(const SocketServer&) = delete;
  SocketServer& operator=(const SocketServer&) = delete;
  // Kills the workers. Their clients' commands run on.
  ~SocketServer();

 private:
  Wakeup stop_;
  std::jthread thread_;
};

// What a worker is to do.
struct RecordingJob {
  RecordRequest request;
  Peer peer;
  Fd connection;
  Fd process;  // A pidfd of the peer. While it has not exited, `peer.pid` is the one that asked.
};

// For a worker, whose standard input is its socket to the service.
RecordingJob receive_job();

}  // namespace phaseprof
