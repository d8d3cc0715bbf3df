#pragma once

#include <string>

#include "base/fd.h"
#include "socket/request.h"

namespace phaseprof {

// A connection to the service, shared by `record` and the command that it holds before its exec.
// It must be made before the fork.
class ServiceConnection {
 public:
  ServiceConnection(std::string path, RecordRequest request);

  // For the held command: connects, and asks to be recorded.
  void ask();
  // For its parent: waits a few seconds at most until the command has asked. Throws if it could
  // not.
  void wait_until_asked();

  int socket() const { return socket_.get(); }

 private:
  // Returns what went wrong, or nothing.
  std::string send_request() const;

  std::string path_;
  RecordRequest request_;
  Fd socket_;
  Fd problem_reader_;
  Fd problem_writer_;
};

}  // namespace phaseprof
