#include "cli/command.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/exit_status.h"
#include "base/helper_process.h"
#include "base/text.h"

namespace phaseprof {
namespace {

// Returns 0, or why the file cannot be executed.
int check_executable(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 ||
      faccessat(AT_FDCWD, path.c_str(), X_OK, AT_EACCESS) != 0) {
    return errno;
  }
  return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

// Root regains its capabilities at the exec. For any other user, drop those that were granted to
// phaseprof alone.
bool shed_privileges(const Caller& caller) {
  return (!caller.account || become(*caller.account)) && (getuid() == 0 || drop_capabilities());
}

[[noreturn]] void wait_then_exec(int gate, const std::string& path, std::vector<std::string> words,
                                 Caller caller, const std::function<void()>& prepare) {
  const std::vector<char*> arguments = to_argv(words);
  const std::vector<char*> environment = to_argv(caller.environment);
  const bool is_ready = shed_privileges(caller);
  int code = errno;
  prepare();
  char go = 0;
  if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
    if (is_ready) {
      // With a slash in the path this searches nothing, but still runs a script that has no #!.
      execvpe(path.c_str(), arguments.data(), environment.data());
      code = errno;
    }
    send(gate, &code, sizeof(code), MSG_NOSIGNAL);
  }
  _exit(kStatusOwnFailure);
}

}  // namespace

StartError::StartError(const std::string& name, int code)
    : Error(fmt::format("cannot run '{}': {}", printable(name),
                        code == ENOENT ? "command not found" : errno_text(code)),
            code == ENOENT ? "check its name, PATH, and any interpreter that it names"
                           : "check that it is a program that you may execute"),
      status_(code == ENOENT ? kStatusNotFound : kStatusCannotRun) {}

std::string find_command(const std::string& name, const Caller& caller) {
  const ActingAs acting(caller.account);
  if (name.empty() || name.find('/') != std::string::npos) {
    if (const int code = check_executable(name); code != 0) {
      throw StartError(name, code);
    }
    return name;
  }
  int reason = ENOENT;
  const std::vector<std::string> directories = absl::StrSplit(caller.places().path, ':');
  for (const std::string& directory : directories) {
    std::string path = (directory.empty() ? "." : directory) + "/" + name;
    const int code = check_executable(path);
    if (code == 0) {
      return path;
    }
    if (code == EACCES && faccessat(AT_FDCWD, path.c_str(), F_OK, AT_EACCESS) == 0) {
      reason = code;
    }
  }
  throw StartError(name, reason);
}

Command::Command(std::vector<std::string> words, const Caller& caller,
                 const std::function<void()>& prepare)
    : name_(words.front()), path_(find_command(name_, caller)) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw system_error("cannot create a socket", errno);
  }
  gate_ = Fd(ends[0]);
  const Fd theirs(ends[1]);
  pid_ = fork();
  if (pid_ < 0) {
    throw system_error("cannot start the command", errno);
  }
  if (pid_ == 0) {
    gate_.reset();
    wait_then_exec(theirs.get(), path_, std::move(words), caller, prepare);
  }
  // If our parent left SIGCHLD ignored, the command's exit status could not be collected.
  static_cast<void>(signal(SIGCHLD, SIG_DFL));
}

Command::~Command() {
  if (gate_) {
    gate_.reset();
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  }
}

void Command::start() {
  send(gate_.get(), "!", 1, MSG_NOSIGNAL);
  int code = 0;
  if (TEMP_FAILURE_RETRY(read(gate_.get(), &code, sizeof(code))) == sizeof(code)) {
    throw StartError(name_, code);
  }
  gate_.reset();
}

std::optional<int> Command::status() {
  int wait_status = 0;
  rusage usage{};
  if (!status_ && wait4(pid_, &wait_status, WNOHANG, &usage) == pid_) {
    status_ = shell_status(wait_status);
    cpu_time_ = cpu_time_of(usage);
  }
  return status_;
}

}  // namespace phaseprof
