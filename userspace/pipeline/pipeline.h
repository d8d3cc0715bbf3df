// Turns what a target does into batches of rows. It makes the stages, gives each its thread, and
// stops them in the right order. The work itself is in the stages:
//
//   kernel --> drain --> record --> name --> store --> the output plug-in
//      |                  |  ^
//      |                  v  |
//      +-----> open ---> probe ---> the gate process
#pragma once

#include <memory>

#include "bpf/records.h"
#include "pipeline/options.h"

namespace phaseprof {

class Pipeline {
 public:
  // Does the slow part of starting: it loads the BPF programs and plans the probes. Nothing is
  // observed before start(), so a new pipeline can be made ready while an old one still runs.
  Pipeline(const PipelineOptions& options, PipelinePlugins plugins);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  // When it returns the target is being sampled, and all that could be found is probed.
  void start();
  // For a cgroup target: follows that cgroup from now on, with whatever already runs there.
  void retarget(const Target& target) const;

  Nanos start_time() const;
  pp_counters counters() const;
  size_t probes() const;
  // Becomes readable if a thread fails. finish() then says why.
  int failure_descriptor() const;
  // The rules for sampled phases, as far as their functions have been found. It may be called only
  // before start() or after finish().
  std::vector<SampledPhaseRow> sampled_phases() const;

  // Stops observing, which is quick. The plug-ins may still be called until finish() returns.
  void stop_following();
  // Stops, and gives the output all that is left.
  void finish();

 private:
  struct Stages;

  void stop();

  std::unique_ptr<Stages> stages_;
};

}  // namespace phaseprof
