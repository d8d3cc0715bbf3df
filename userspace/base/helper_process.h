#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/fd.h"

namespace phaseprof {

inline constexpr const char* kOwnProgram = "/proc/self/exe";

// A child process that does one job for phaseprof. Its standard input is a socket to the parent,
// and it inherits no other descriptor. It is in its own session, so Ctrl-C does not reach it.
class HelperProcess {
 public:
  HelperProcess(const std::string& program, std::vector<std::string> arguments,
                std::vector<std::string> environment);
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  // Kills the child. If a hung file system keeps it from dying, it is reaped in the background.
  ~HelperProcess();

  int socket() const { return socket_.get(); }
  pid_t pid() const { return pid_; }

 private:
  Fd socket_;
  pid_t pid_ = 0;
};

// The null-terminated array that exec wants. It points into `strings`.
std::vector<char*> to_argv(std::vector<std::string>& strings);

std::vector<std::string> current_environment();

}  // namespace phaseprof
