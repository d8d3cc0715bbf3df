// Downloads debug files from debuginfod servers. Only a child process loads the client library and
// uses the network. That child runs as the calling user, with that user's cache.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/account.h"
#include "base/fd.h"
#include "base/helper_process.h"
#include "sandbox/sandbox_client.h"

namespace phaseprof {

// The hidden subcommand that runs the child, which receives build ids on its standard input.
inline constexpr const char* kDebuginfodCommand = "internal-debuginfod";

struct DebuginfodOptions {
  std::string urls;  // Separated by spaces.
  std::string home;
  std::optional<Account> user;
  std::string program = kOwnProgram;
  Nanos time_limit = std::chrono::minutes(2);  // For each file.
};

class Debuginfod {
 public:
  // Throws if the client library is not installed.
  explicit Debuginfod(const DebuginfodOptions& options);

  // Returns an empty Fd if no server has the file. After one fetch times out, this warns once and
  // fetches nothing more.
  Fd fetch(const std::string& build_id, const std::function<void(const std::string&)>& warn);

 private:
  Nanos time_limit_;
  std::unique_ptr<HelperProcess> child_;
};

// The main loop of the child process. It first switches to `user`, if one is given.
void serve_debuginfod(const std::optional<Account>& user);

}  // namespace phaseprof
