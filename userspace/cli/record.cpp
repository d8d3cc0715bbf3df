#include <fcntl.h>
#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>

#include "base/exit_status.h"
#include "base/output_file.h"
#include "base/text.h"
#include "capture/requirements.h"
#include "cli/instrumenting.h"
#include "cli/messages.h"
#include "cli/record_options.h"
#include "cli/scope_files.h"
#include "cli/supervisor.h"
#include "exporters/folded/folded.h"
#include "exporters/views/summary_view.h"
#include "model/keys.h"
#include "pipeline/own_process.h"
#include "steps/words.h"
#include "store/writer.h"

namespace phaseprof {
namespace {

constexpr size_t kScreenLines = 25;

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
        recording_(arguments.output, caller.account) {
    if (arguments.folded) {
      const std::string path = arguments.folded == "-" ? "/dev/stdout" : *arguments.folded;
      require_different_files(arguments.output, path);
      folded_.emplace(path, caller.account);
    }
    if (arguments.scope_directory) {
      scope_files_.emplace(*arguments.scope_directory, caller.account);
    }
  }

  // Even if recording fails after the command has started, this waits for the command to finish.
  int run() {
    try {
      capture();
      publish();
    } catch (const std::exception& error) {
      if (!has_started_command_) {
        throw;
      }
      say(error.what());
      const int status = supervisor_.wait_for_command();
      say(fmt::format("the command was not disturbed, and exited with status {}", status));
      return kStatusOwnFailure;
    }
    return command_ != nullptr ? supervisor_.wait_for_command() : 0;
  }

 private:
  void capture() {
    require_privilege();
    const Fd statistics = arguments_.bpf_stats ? enable_bpf_statistics() : Fd();
    RecordingWriter writer(recording_.descriptor(), recording_.path());
    const int pid = arguments_.pid ? options_.target.pid : 0;
    std::vector<CounterRow> totals;
    const auto store = [&](Batch batch) {
      totals = std::move(batch.totals);
      writer.write(batch.rows);
    };
    const auto warn = [this](const std::string& warning) {
      // In the other cases, the summary shows the warnings.
      if (arguments_.quiet || command_ == nullptr) {
        say("warning: " + warning);
      }
    };
    Pipeline pipeline(options_, {store, warn});
    pipeline.start();
    if (command_ != nullptr) {
      command_->start();
      has_started_command_ = true;
    } else if (!arguments_.quiet) {
      say(fmt::format("recording {}; Ctrl-C stops", describe_target(arguments_)));
    }
    const Nanos end = supervisor_.watch(pipeline, {arguments_.duration, pid, !arguments_.quiet});
    const std::optional<int> status = command_ != nullptr ? command_->status() : std::nullopt;
    pipeline.finish();
    const Nanos command_cpu = command_ != nullptr ? command_->cpu_time() : Nanos();
    Rows rows{.facts = {{fact::kTarget, describe_target(arguments_)}},
              .counters = {{counter::kWallNs, (end - pipeline.start_time()).count()},
                           {counter::kOverheadCpuNs,
                            (cpu_time_with_children() - cpu_before_ - command_cpu).count()}}};
    rows.sampled_phases = pipeline.sampled_phases();
    if (status) {
      rows.counters.push_back({counter::kExitStatus, *status});
    }
    add_settings(rows);
    writer.write(rows);
    writer.write({.counters = totals});
    if (instrumenting_ != nullptr) {
      Rows calls = instrumenting_->collect();
      for (const WarningRow& warning : calls.warnings) {
        warn(warning.text);
      }
      writer.write(calls);
    }
    writer.finish();
  }

  void add_settings(Rows& rows) const {
    if (arguments_.memory_budget) {
      rows.counters.push_back({counter::kMemoryBudgetBytes, *arguments_.memory_budget});
    }
    if (!arguments_.scope.phase.empty()) {
      rows.facts.push_back({fact::kScope, printable(arguments_.scope.phase)});
    }
    rows.facts.push_back({fact::kCallMetrics, join(arguments_.metrics, ",")});
  }

  void publish() {
    recording_.publish();
    const bool needs_stacks = folded_ || scope_files_;
    if (arguments_.quiet && !needs_stacks) {
      return;
    }
    // What the pipeline's threads have freed would otherwise add to the peak.
    malloc_trim(0);
    const Recording recording = load_recording(recording_.descriptor(), recording_.path(),
                                               {.programs = needs_stacks,
                                                .subjects = !arguments_.quiet,
                                                .max_subjects = kMaxSummarySubjects});
    const Selection selection(recording);
    if (folded_) {
      Sink out(folded_->descriptor(), folded_->path());
      write_folded(label_stacks(selection), out);
      out.flush();
      folded_->publish();
    }
    if (scope_files_) {
      scope_files_->write(selection);
    }
    if (!arguments_.quiet) {
      print_summary(selection);
    }
  }

  // Nobody may be reading standard error any more, and that is no failure of the recording.
  void print_summary(const Selection& selection) const {
    Sink out(STDERR_FILENO, "standard error");
    const Summary summary = summarize(selection);
    write_summary(summary, TableFormat::kText, out << "\n", kScreenLines - 2);
    const char* view = !summary.scope.empty()    ? "scopes"
                       : summary.call_paths > 0  ? "calls"
                       : summary.advice          ? "advice"
                       : summary.build.steps > 1 ? "steps --limit 20"
                                                 : "phases";
    out << fmt::format("{0:<12} phaseprof report {1} {2}, or phaseprof view {1}\n", "Next",
                       join_words(std::array{Word{printable(recording_.path())}}), view);
    try {
      out.flush();
    } catch (const Error&) {
      return;
    }
  }

  const RecordArguments& arguments_;
  Command* command_;
  const Instrumenting* instrumenting_;
  Nanos cpu_before_;
  Supervisor supervisor_;
  PipelineOptions options_;
  OutputFile recording_;
  std::optional<OutputFile> folded_;
  std::optional<ScopeFiles> scope_files_;
  bool has_started_command_ = false;
};

}  // namespace

int run(const RecordArguments& arguments) {
  const Nanos cpu_before = cpu_time_with_children();
  reserve_standard_streams();
  Caller caller = find_caller(arguments.as_root);
  std::optional<Instrumenting> instrumenting;
  if (arguments.instrumented) {
    instrumenting.emplace(arguments, caller);
  }
  try {
    std::optional<Command> command;
    if (!arguments.command.empty()) {
      command.emplace(arguments.command, caller);
    }
    prepare_own_process();
    return Session(arguments, caller, command ? &*command : nullptr,
                   instrumenting ? &*instrumenting : nullptr, cpu_before)
        .run();
  } catch (const StartError& error) {
    say(error.what());
    return error.status();
  }
}

}  // namespace phaseprof
