// Owns the threads and the queues between them. Each thread has one job:
//
//   drain    empties the kernel's rings, and waits for nothing else    -> events, bounded in bytes
//   record   follows processes, unwinds and tracks phases               -> batches of rows
//   name     asks the sandbox for names                                 -> the same, with names
//   store    hands batches to the output
//   open     opens a newly seen file before it can vanish               -> files to probe
//   probe    plans probes, and has the gate process place them           -> events
#pragma once

#include <atomic>
#include <functional>
#include <latch>
#include <optional>

#include "base/channel.h"
#include "capture/capture.h"
#include "capture/limits.h"
#include "capture/programs.h"
#include "files/file_table.h"
#include "naming/debuginfod.h"
#include "pipeline/pace.h"
#include "pipeline/probe_stage.h"
#include "pipeline/recorder.h"
#include "pipeline/workers.h"

namespace phaseprof {

struct PipelineOptions {
  Target target;
  bool target_is_launcher = false;  // It is our own child, which has yet to exec the command.
  Nanos period{};
  ProbeOptions probes;
  std::optional<DebuginfodOptions> debuginfod;
  OwnerRules owners;
  std::optional<Nanos> window;
  bool keeps_commands = true;
  bool keeps_busy_intervals = true;
  ScopeOptions scope;
  CallOptions calls;
};

class Pipeline {
 public:
  struct Listeners {
    // Gets each batch, with its names. It may take its time.
    std::function<void(Batch)> output;
    // Gets warnings at once, from any thread. They are in the batches too.
    std::function<void(const std::string&)> warn;
    // If set, it sees each batch before its names are looked up. It must not wait.
    std::function<void(const Batch&)> observe;
  };

  // Does the slow part of starting: it loads the BPF programs and plans the probes. Nothing is
  // observed before start(), so a new pipeline can be made ready while an old one still runs.
  Pipeline(const PipelineOptions& options, Listeners listeners);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() { stop(); }

  // When it returns the target is being sampled, and all that could be found is probed.
  void start();
  // For a cgroup target: follows that cgroup from now on, with whatever already runs there.
  void retarget(const Target& target) const { programs_.follow_cgroup(target.cgroup_id); }

  Nanos start_time() const { return start_; }
  pp_counters counters() const { return programs_.counters(); }
  size_t probes() const { return probing_.sites(); }
  // Becomes readable if a thread fails. finish() then says why.
  int failure_descriptor() const { return workers_.failure_descriptor(); }

  // Stops observing, which is quick. The listeners may still be called until finish() returns.
  void stop_following();
  // Stops, and gives the output all that is left.
  void finish();

 private:
  void drain();
  void record();
  void name();
  void store();
  void open();
  void probe();
  void report_probes(const ProbeEvent& change);
  void take_census();
  void learn_plans();
  void stop();
  void warn(const std::string& text);
  void hand_on(Nanos time, bool is_last);
  void add_totals(std::vector<CounterRow>& rows);

  Listeners listeners_;
  std::optional<Nanos> window_;
  bool target_is_launcher_;
  Pace pace_;
  Nanos window_start_ = now();
  size_t window_bytes_ = 0;
  Nanos period_;
  size_t cpus_;
  int64_t queue_bytes_;
  TargetLimits limits_;
  std::optional<Nanos> call_cost_;
  std::atomic<Nanos> start_ = now();
  std::atomic<int64_t> freed_bytes_ = 0;
  std::atomic<size_t> unstored_bytes_ = 0;
  std::atomic<bool> is_queue_filling_ = false;
  uint64_t overdue_plan_ = 0;  // The record thread has given up waiting for this file's plan.
  std::mutex losses_mutex_;
  CaptureLosses losses_;
  std::atomic<bool> is_stopping_ = false;
  Wakeup stopping_;
  std::latch probing_done_{1};

  Channel<std::unique_ptr<Event>> probe_events_;
  Channel<std::unique_ptr<Event>> plans_;  // These overtake the events that are queued.
  Channel<Events> events_;
  Channel<Rows> notes_;
  Channel<std::pair<Batch, NameRequests>> unnamed_;
  Channel<Batch> named_;

  std::optional<Debuginfod> debuginfod_;
  Programs programs_;
  FileTable files_;
  Recorder recorder_;
  ProbeStage probing_;
  std::optional<Capture> capture_;

  Workers workers_;
  std::jthread drainer_;
  std::jthread opener_;
  std::jthread probe_thread_;
  std::jthread record_thread_;
  std::jthread name_thread_;
  std::jthread store_thread_;
};

}  // namespace phaseprof
