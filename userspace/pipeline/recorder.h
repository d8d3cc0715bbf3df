#pragma once

#include <absl/container/flat_hash_set.h>

#include <vector>

#include "calls/call_tracker.h"
#include "causes/subject_table.h"
#include "files/file_table.h"
#include "model/batch.h"
#include "model/events.h"
#include "naming/debug_frames.h"
#include "phases/phase_tracker.h"
#include "phases/scope_filter.h"
#include "pipeline/owners.h"
#include "pipeline/stack_table.h"
#include "pipeline/step_observers.h"
#include "process/process_table.h"
#include "runtimes/runtime_frames.h"
#include "steps/step_tracker.h"
#include "unwind/unwinder.h"

namespace phaseprof {

struct RecorderOptions {
  Nanos period{};
  std::vector<ToolRule> tool_rules;
  OwnerRules owners;
  StepOptions steps;
  bool gets_progress = false;  // Running processes report what they have used so far.
  bool keeps_code = false;     // The name requests say which functions are hot.
  std::shared_ptr<const CompilerCode> compiler_code;  // Null if causes are not read.
  int launcher_pid = 0;  // Our own child, which has yet to exec the command.
  ScopeOptions scope;
  CallOptions calls;
  Nanos call_cost{};
  WatchOptions watch;
};

// What the events have shown that the prober may not know.
struct ProbeRequests {
  // A program that is often gone before its file can be opened through its process.
  struct Executable {
    FileVersion version;
    std::string path;
    RootKey root{};
    int pid = 0;
    uint32_t uid = 0;
  };

  std::vector<Executable> executables;
  std::vector<int> running;  // Processes that run a planned file without its probes.
  std::vector<GroupId> throttled;

  bool is_empty() const { return executables.empty() && running.empty() && throttled.empty(); }
};

// Turns events, in time order, into rows. It has no threads, and needs no privilege of its own.
class Recorder {
 public:
  // `files` must outlive this.
  Recorder(RecorderOptions options, FileTable& files, ProcessTable::MapsReader read_maps);

  void apply(Event& event);
  // To be called now and then, with a time up to which all events have been applied. Returns
  // whether it let go of files, which the sandbox holds until the next batch reaches it.
  bool tend(Nanos time);
  // Ends whatever has not been seen to end.
  void finish(Nanos time);

  // The rows that were completed since the last batch, with times that count from `start`.
  Batch take_batch(Nanos start, Nanos time);
  // The processes that were active since the last batch and still run, with their execs and phases
  // as they stand at `time`.
  Rows running_work(Nanos start, Nanos time);
  // These let batches be split among several recordings. Call the first before taking the last
  // batch of one recording, and the second after it. Later batches then repeat the stacks and
  // subjects that they need. The second returns whether they repeat frames too.
  void end_recording();
  bool begin_recording(Nanos time);

  // Until then, samples should be applied at once, because their processes' memory must be read.
  Nanos hurry_until() const { return runtimes_.hurry_until(); }

  NameRequests take_name_requests() { return stacks_.take_requests(); }
  ProbeRequests take_probe_requests();

  // The entries in all tables that grow with the target.
  size_t size() const {
    return processes_.size() + phases_.size() + stacks_.files() + steps_.size() +
           observers_.size() + runtimes_.size();
  }

 private:
  void on(const Event& event, const StartEvent& start);
  void on(const Event& event, const EndEvent& end);
  void on(const Event& event, const SampleEvent& sample);
  void on(const Event& event, const MarkerEvent& marker);
  void on(const Event& event, const ProbeEvent& change);
  void on(const Event& event, const AttachEvent& change);
  void on(const Event& event, const CensusEvent& census);
  void on(const Event& event, MapEvent& mapping) { processes_.map(event, std::move(mapping)); }
  void on(const Event& event, const UnmapAllEvent& /*unmap*/) { processes_.unmap_all(event); }
  void on(const Event& /*event*/, const MapsLostEvent& /*loss*/) { processes_.suspect_all(); }

  void on(const Event& event, EnvironmentEvent& environment);
  void on(const Event& event, const ProgressEvent& progress);
  void on(const Event& event, CommandEvent& command);
  void on(const Event& event, const ResizeEvent& resize);
  void on(const Event& event, BusyEvent& busy);
  void on(const Event& /*event*/, FileUsesEvent& files) { observers_.add(std::move(files)); }
  void on(const Event& /*event*/, const WaitsEvent& waits) { observers_.add(waits); }

  void observe(Process& process, Nanos time, const Memory& memory);
  Process& start_process(const Event& event, const StartEvent& start);
  void end_exec(Process& process, Nanos time, const EndEvent& end, bool has_usage);
  void end_process(Process& process, Nanos time, const EndEvent& end, bool has_usage);
  StackOutcome unwind_user_stack(Process& process, const Event& event);
  void unwind(Process& process, const Event& event, SampleRow& row);
  void add_wait_stack(Process& process, const Event& event, const SampleRow& place);
  void add_subject(Process& process, const Event& event, SampleRow& row);
  void ask_for_probes(Process& process);
  void note_executable(const Process& process);

  Process& process_of(const Event& event);
  void on_exec(Process& process, const Event& event, const StartEvent& start);
  bool is_launcher(const Process& process) const { return process.row.pid == launcher_pid_; }

  int launcher_pid_;
  bool gets_progress_;
  bool reads_causes_;
  Owners owners_;
  FileTable& files_;
  Rows rows_;
  ProcessTable processes_;
  StepTracker steps_;
  StepObservers observers_;
  ScopeFilter scopes_;
  PhaseTracker phases_;
  CallTracker calls_;
  Unwinder unwinder_;
  DebugFrames debug_frames_;
  RuntimeFrames runtimes_;
  StackTable stacks_;
  SubjectTable subjects_;
  std::vector<Frame> frames_;
  std::vector<Interval> busy_;
  absl::flat_hash_set<ProcessKey> active_;
  ProbeRequests probe_requests_;
  absl::flat_hash_set<std::tuple<uint64_t, uint64_t, int64_t>> noted_executables_;
  decltype(Batch::samples_by_outcome) outcomes_{};
};

}  // namespace phaseprof
