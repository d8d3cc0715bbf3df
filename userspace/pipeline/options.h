// All that `record` and `serve` give to a pipeline. The pipeline does not know which one it serves.
#pragma once

#include <functional>
#include <optional>

#include "capture/target.h"
#include "naming/debuginfod.h"
#include "pipeline/pace.h"
#include "pipeline/recorder.h"
#include "probes/prober.h"

namespace phaseprof {

struct PipelineOptions {
  Target target;
  bool target_is_launcher = false;  // It is our own child, which has yet to exec the command.
  Nanos period{};
  Pace pace;
  // How often running processes report what they have used so far. By default only their ends do.
  std::optional<Nanos> progress_interval;
  ProbeOptions probes;
  std::optional<DebuginfodOptions> debuginfod;
  OwnerRules owners;
  StepOptions steps;
  WatchOptions watch;
  bool keeps_busy_intervals = true;
  bool keeps_code = true;  // The instructions of hot functions, for `annotate`.
  ScopeOptions scope;
  CallOptions calls;
};

struct PipelinePlugins {
  // Gets each batch, with its names, on the store thread. It may take its time.
  std::function<void(Batch)> output;
  // Gets warnings at once, from any thread. They are in the batches too.
  std::function<void(const std::string&)> warn;
  // Sees each batch before its names are looked up, on the count thread. It must not wait.
  std::function<void(const Batch&)> observe = [](const Batch& /*batch*/) {};
  // Takes the next batch out of the recorder, on the record thread. See Recorder::take_batch().
  std::function<Batch(Recorder&, Nanos start, Nanos time, bool is_last)> cut =
      [](Recorder& recorder, Nanos start, Nanos time, bool /*is_last*/) {
        return recorder.take_batch(start, time);
      };
};

}  // namespace phaseprof
