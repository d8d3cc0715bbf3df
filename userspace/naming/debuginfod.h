// Debug files from debuginfod servers. The client library and the network are used only by a child
// that runs as the calling user, with that user's cache.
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

// The argument that makes the program fetch the build ids that come on its standard input.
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

  // Empty if no server has it. Once a fetch has run out of time, it warns and makes no more.
  Fd fetch(const std::string& build_id, const std::function<void(const std::string&)>& warn);

 private:
  Nanos time_limit_;
  std::unique_ptr<HelperProcess> child_;
};

// The child's side. It first becomes `user`, if given.
void serve_debuginfod(const std::optional<Account>& user);

}  // namespace phaseprof
