#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "capture/programs.h"
#include "capture/requirements.h"
#include "cli/instrumenting.h"
#include "cli/messages.h"
#include "cli/record_client.h"
#include "cli/record_options.h"
#include "cli/record_outputs.h"
#include "cli/record_run.h"
#include "cli/supervisor.h"
#include "pipeline/own_process.h"

namespace phaseprof {
namespace {

// A file of ours must not get the number of a standard stream that the caller has closed. The
// command still finds it closed.
void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) {
      open("/dev/null", O_RDWR | O_CLOEXEC);
    }
  }
}

class Session {
 public:
  Session(const RecordArguments& arguments, const Caller& caller, Command* command,
          const Instrumenting* instrumenting, Nanos cpu_before)
      : arguments_(arguments),
        command_(command),
        instrumenting_(instrumenting),
        cpu_before_(cpu_before),
        supervisor_(command),
        options_(pipeline_options(arguments, caller, command)),
        outputs_(arguments, caller) {}

  // Even if recording fails after the command has started, this waits for the command to finish.
  int run() {
    try {
      capture();
      outputs_.publish();
    } catch (const std::exception& error) {
      if (!has_started_command_) {
        throw;
      }
      return supervisor_.fail_after_command(error.what());
    }
    return command_ != nullptr ? supervisor_.wait_for_command() : 0;
  }

 private:
  void capture() {
    require_privilege();
    const Fd statistics = arguments_.bpf_stats ? enable_bpf_statistics() : Fd();
    const auto warn = [this](const std::string& warning) {
      // In the other cases, the summary shows the warnings.
      if (arguments_.quiet || command_ == nullptr) {
        say("warning: " + warning);
      }
    };
    RecordRun recording(options_, outputs_.recording().descriptor(), outputs_.recording().path(),
                        warn);
    if (command_ != nullptr) {
      command_->start();
      has_started_command_ = true;
    } else if (!arguments_.quiet) {
      say(fmt::format("recording {}; Ctrl-C stops", describe_target(arguments_)));
    }
    Supervisor::Limits limits{arguments_.duration, arguments_.pid ? options_.target.pid : 0};
    if (!arguments_.quiet) {
      limits.on_progress = [line = ProgressLine()](const std::string& text) mutable {
        line.show(text);
        return true;
      };
    }
    RecordRun::Ending ending{describe_target(arguments_),
                             supervisor_.watch(recording.pipeline(), limits), std::nullopt,
                             cpu_before_};
    if (command_ != nullptr) {
      ending.exit_status = command_->status();
      ending.other_cpu += command_->cpu_time();
    }
    recording.finish(arguments_, ending, [this] {
      return instrumenting_ != nullptr ? instrumenting_->collect() : Rows();
    });
  }

  const RecordArguments& arguments_;
  Command* command_;
  const Instrumenting* instrumenting_;
  Nanos cpu_before_;
  Supervisor supervisor_;
  PipelineOptions options_;
  RecordOutputs outputs_;
  bool has_started_command_ = false;
};

int record_directly(const RecordArguments& arguments, Caller& caller, Nanos cpu_before) {
  std::optional<Instrumenting> instrumenting;
  if (arguments.instrumented) {
    instrumenting.emplace(arguments, caller);
  }
  std::optional<Command> command;
  if (!arguments.command.empty()) {
    command.emplace(arguments.command, caller);
  }
  prepare_own_process();
  return Session(arguments, caller, command ? &*command : nullptr,
                 instrumenting ? &*instrumenting : nullptr, cpu_before)
      .run();
}

}  // namespace

int run(const RecordArguments& arguments) {
  const Nanos cpu_before = cpu_time_with_children();
  reserve_standard_streams();
  Caller caller = find_caller(arguments.as_root);
  try {
    return needs_service() ? record_through_service(arguments, caller)
                           : record_directly(arguments, caller, cpu_before);
  } catch (const StartError& error) {
    say(error.what());
    return error.status();
  }
}

}  // namespace phaseprof
