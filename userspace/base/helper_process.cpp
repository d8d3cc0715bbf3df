#include "base/helper_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

#include "base/error.h"

namespace phaseprof {
namespace {

constexpr int kDyingTimeMs = 250;

// A new child closes its copies of the parent's descriptors while the spawning thread waits, and
// closing a guarded descriptor may block. So `spawn` runs on a thread with a private descriptor
// table that stops at `needed`.
void without_guarded_descriptors(int needed, const std::function<void()>& spawn) {
  std::thread([&] {
    close_range(needed + 1, ~0U, CLOSE_RANGE_UNSHARE);
    spawn();
  }).join();
}

void reap(pid_t pid) {
  TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
}

}  // namespace

std::vector<char*> to_argv(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> current_environment() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    variables.emplace_back(*variable);
  }
  return variables;
}

HelperProcess::HelperProcess(const std::string& program, std::vector<std::string> arguments,
                             std::vector<std::string> environment) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw system_error("cannot create a socket", errno);
  }
  socket_ = Fd(ends[0]);
  const Fd theirs(ends[1]);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  arguments.insert(arguments.begin(), "phaseprof");
  const std::vector<char*> words = to_argv(arguments);
  const std::vector<char*> variables = to_argv(environment);
  int failure = 0;
  without_guarded_descriptors(theirs.get(), [&] {
    failure =
        posix_spawn(&pid_, program.c_str(), &actions, &attributes, words.data(), variables.data());
  });
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    throw system_error("cannot start a helper process", failure);
  }
}

HelperProcess::~HelperProcess() {
  kill(pid_, SIGKILL);
  const Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  pollfd ended{process.get(), POLLIN, 0};
  if (TEMP_FAILURE_RETRY(poll(&ended, 1, kDyingTimeMs)) == 1) {
    reap(pid_);
    return;
  }
  try {
    std::thread(reap, pid_).detach();
  } catch (const std::system_error&) {
    // Without a thread to wait for it, the child stays a zombie until we exit.
    return;
  }
}

}  // namespace phaseprof
