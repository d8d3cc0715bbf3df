#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/cpu_time.h"
#include "base/error.h"
#include "base/fd.h"
#include "cli/caller.h"

namespace phaseprof {

// The command could not be started. The status is what a shell would give.
class StartError : public Error {
 public:
  StartError(const std::string& name, int code);
  int status() const { return status_; }

 private:
  int status_;
};

// Looks a program up as a shell of the caller's would. Throws a StartError.
std::string find_command(const std::string& name, const Caller& caller);

// The profiled command. It is forked before we open a file, start a thread, block a signal or
// change a limit, so there is nothing of ours for it to inherit, and then waits to be started.
class Command {
 public:
  // `prepare` is called in the new process, before it begins to wait.
  Command(
      std::vector<std::string> words, const Caller& caller,
      const std::function<void()>& prepare = [] {});
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  // If it was never started, it ends without having run.
  ~Command();

  pid_t pid() const { return pid_; }
  const std::string& path() const { return path_; }

  // Returns once it has been executed. Throws a StartError.
  void start();
  // Its exit status as a shell gives it, if it has ended. Never waits.
  std::optional<int> status();
  // The CPU time of the command and of the children that it waited for. Valid once it has ended.
  Nanos cpu_time() const { return cpu_time_; }

 private:
  std::string name_;
  std::string path_;
  pid_t pid_ = 0;
  Fd gate_;
  std::optional<int> status_;
  Nanos cpu_time_{};
};

}  // namespace phaseprof
