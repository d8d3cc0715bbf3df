#include <span>

#include "base/exit_status.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/record_worker.h"
#include "gate/gate.h"
#include "gate/protocol.h"
#include "naming/debuginfod.h"
#include "sandbox/sandbox_client.h"
#include "sandboxed/server.h"

namespace phaseprof {
namespace {

int run(int status) {
  return status;
}

// Helper processes run this same program with a hidden subcommand. Returns whether this is one.
bool serve_as_helper(std::span<char*> words) {
  const std::string_view job = words.size() > 1 ? words[1] : "";
  if (job == kSandboxCommand) {
    serve_questions();
  } else if (job == kGateCommand) {
    run_gate();
  } else if (job == kDebuginfodCommand) {
    const auto id = [&](size_t at) {
      return static_cast<uid_t>(parse_number(words[at]).value_or(-1));
    };
    serve_debuginfod(words.size() > 3 ? std::optional(Account{id(2), id(3)}) : std::nullopt);
  } else if (job == kWorkerCommand) {
    run_worker({words.begin() + 2, words.end()});
  } else {
    return false;
  }
  return true;
}

int run_program(std::span<char*> words) {
  int failure = kStatusFailure;
  try {
    if (serve_as_helper(words)) {
      return 0;
    }
    const Invocation invocation = parse_arguments(static_cast<int>(words.size()), words.data());
    if (std::holds_alternative<RecordArguments>(invocation)) {
      failure = kStatusOwnFailure;
    }
    return std::visit([](const auto& arguments) { return run(arguments); }, invocation);
  } catch (const std::exception& error) {
    say(error.what());
    return failure;
  }
}

}  // namespace
}  // namespace phaseprof

int main(int count, char** words) {
  return phaseprof::run_program({words, static_cast<size_t>(count)});
}
