#include "naming/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "base/error.h"
#include "ipc/messages.h"

namespace phaseprof {
namespace {

std::vector<std::string> environment_for(const DebuginfodOptions& options) {
  std::vector<std::string> environment = current_environment();
  std::erase_if(environment, [](const std::string& variable) {
    return variable.starts_with("HOME=") || variable.starts_with("DEBUGINFOD_URLS=");
  });
  environment.push_back("HOME=" + options.home);
  environment.push_back("DEBUGINFOD_URLS=" + options.urls);
  return environment;
}

template <typename Function>
Function* find_function(void* library, const char* name) {
  return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

}  // namespace

Debuginfod::Debuginfod(const DebuginfodOptions& options) : time_limit_(options.time_limit) {
  std::vector<std::string> arguments = {kDebuginfodCommand};
  if (options.user) {
    arguments.push_back(std::to_string(options.user->uid));
    arguments.push_back(std::to_string(options.user->gid));
  }
  child_ = std::make_unique<HelperProcess>(options.program, arguments, environment_for(options));
  if (!receive_message(child_->socket(), now() + SandboxClient::kTimeLimit)) {
    throw Error("cannot start the debuginfod client", "install libdebuginfod1");
  }
}

Fd Debuginfod::fetch(const std::string& build_id,
                     const std::function<void(const std::string&)>& warn) {
  if (!child_) {
    return {};
  }
  std::optional<Message> answer;
  if (send_message(child_->socket(), Question::kFetchDebugFile, build_id, {})) {
    answer = receive_message(child_->socket(), now() + time_limit_);
  }
  if (!answer) {
    child_.reset();
    warn(
        "debuginfod did not answer in time and is asked no more, so names may be missing; "
        "check its servers");
  }
  return answer && !answer->files.empty() ? std::move(answer->files.front()) : Fd();
}

// libdebuginfod is loaded with dlopen because it depends on about thirty other libraries, which no
// other command needs.
void serve_debuginfod(const std::optional<Account>& user) {
  if ((user && !become(*user)) || !drop_capabilities()) {
    throw system_error("cannot give up privileges", errno);
  }
  void* library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
  auto* begin = find_function<decltype(debuginfod_begin)>(library, "debuginfod_begin");
  auto* find =
      find_function<decltype(debuginfod_find_debuginfo)>(library, "debuginfod_find_debuginfo");
  debuginfod_client* client = begin != nullptr && find != nullptr ? begin() : nullptr;
  if (client == nullptr || !send_message(STDIN_FILENO, Question::kFetchDebugFile, {}, {})) {
    return;
  }
  while (const std::optional<Message> message = receive_message(STDIN_FILENO, std::nullopt)) {
    const auto* build_id = reinterpret_cast<const unsigned char*>(message->body.c_str());
    const Fd file(find(client, build_id, 0, nullptr));
    const std::vector<int> files(file ? 1 : 0, file.get());
    send_message(STDIN_FILENO, Question::kFetchDebugFile, {}, files);
  }
}

}  // namespace phaseprof
