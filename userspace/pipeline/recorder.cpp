#include "pipeline/recorder.h"

#include <algorithm>

#include "bpf/records.h"
#include "files/identity.h"
#include "model/busy.h"
#include "model/category_cpu.h"
#include "model/keys.h"
#include "model/row_edits.h"

namespace phaseprof {
namespace {

// How long the prober may take to look at a file that was first seen in an exec.
constexpr Nanos kVerdictDelay = std::chrono::seconds(5);
constexpr size_t kMaxNotedExecutables = 4096;

}  // namespace

Recorder::Recorder(RecorderOptions options, FileTable& files, ProcessTable::MapsReader read_maps)
    : launcher_pid_(options.launcher_pid == 0 ? -1 : options.launcher_pid),
      gets_progress_(options.gets_progress),
      reads_causes_(options.compiler_code != nullptr),
      owners_(std::move(options.owners)),
      files_(files),
      processes_(std::move(read_maps), rows_),
      steps_(options.steps, rows_, &files.roots()),
      observers_(options.watch, options.steps.is_one_build, processes_, steps_, files.roots(),
                 rows_),
      scopes_(options.scope, rows_),
      phases_(std::move(options.tool_rules), options.scope.phase, options.period, rows_,
              [this](const PhaseRow& phase, bool is_scope) {
                steps_.end_phase(phase);
                if (scopes_.is_on()) {
                  scopes_.end_phase(phase, is_scope);
                }
              }),
      calls_(std::move(options.calls), rows_),
      debug_frames_(files.roots().own()),
      runtimes_(files, rows_),
      stacks_(rows_, options.keeps_code),
      subjects_(files.roots(), options.compiler_code, rows_) {
  calls_.set_cost(options.call_cost);
}

void Recorder::observe(Process& process, Nanos time, const Memory& memory) {
  process.peak_rss_bytes =
      std::max({process.peak_rss_bytes, memory.rss_bytes, memory.recent_peak_bytes});
  if (!is_launcher(process)) {
    steps_.observe(process.key, time, memory);
  }
}

Process& Recorder::start_process(const Event& event, const StartEvent& start) {
  const Process* parent =
      start.kind == StartEvent::Kind::kFork ? processes_.find(start.parent) : nullptr;
  Process& process = processes_.start(event, start);
  process.variables =
      parent != nullptr ? parent->variables : owners_.read_variables(event.pid, files_.guard());
  process.exec.owner = owners_.find(start.cgroup_id, process.variables);
  if (start.kind == StartEvent::Kind::kAdopt && files_.guard().may_show(event.pid)) {
    process.directory = working_directory_of(event.pid);
  }
  steps_.begin_process(process, event.time, start);
  process.exec.build_id = steps_.build_of(process.key);
  observers_.begin_process(process, event.time, start, is_launcher(process));
  if (start.kind == StartEvent::Kind::kAdopt) {
    observe(process, event.time, start.memory);
    note_executable(process);
    if (std::ranges::any_of(process.memory.mappings(), [this](const Mapping& mapping) {
          return !phases_.coverage().groups_in(mapping.file->inode.number).empty();
        })) {
      ask_for_probes(process);
    }
  }
  return process;
}

void Recorder::ask_for_probes(Process& process) {
  if (!std::exchange(process.has_asked_for_probes, true)) {
    probe_requests_.running.push_back(process.row.pid);
  }
}

void Recorder::note_executable(const Process& process) {
  const FileVersion& version = process.executable;
  const MappedFile* file = process.memory.find_file(version.inode.number);
  if (noted_executables_.size() >= kMaxNotedExecutables) {
    noted_executables_.clear();
  }
  if (file != nullptr &&
      noted_executables_.emplace(version.inode.device, version.inode.number, version.change_time)
          .second) {
    probe_requests_.executables.push_back(
        {version, file->path, process.root, process.row.pid, process.uid});
  }
}

ProbeRequests Recorder::take_probe_requests() {
  probe_requests_.throttled = calls_.take_throttled();
  return std::exchange(probe_requests_, {});
}

void Recorder::end_exec(Process& process, Nanos time, const EndEvent& end, bool has_usage) {
  phases_.end_exec(process, time, end);
  calls_.end_exec(process, time);
  runtimes_.end_exec(process);
  processes_.end_exec(process, time, has_usage ? std::optional(end.usage) : std::nullopt);
  steps_.end_exec(process, rows_.execs.back());
}

void Recorder::end_process(Process& process, Nanos time, const EndEvent& end, bool has_usage) {
  end_exec(process, time, end, has_usage);
  if (end.cause == EndEvent::Cause::kExit) {
    process.row.oom_killed = end.oom_killed;
    process.row.wait_status = end.wait_status;
  }
  observers_.end_process(process, time, end);
  steps_.end_process(process, time, end.blocked_ns);
  processes_.remove(process);
}

void Recorder::apply(Event& event) {
  observers_.catch_up(event.time);
  std::visit([&](auto& what) { on(event, what); }, event.what);
  observers_.complete_rows();
}

// If a process's start event was lost, it is adopted now, with whatever /proc still shows.
Process& Recorder::process_of(const Event& event) {
  active_.insert(event.process);
  Process* process = processes_.find(event.process);
  return process != nullptr ? *process : start_process(event, {StartEvent::Kind::kAdopt});
}

void Recorder::on_exec(Process& process, const Event& event, const StartEvent& start) {
  const bool was_launcher = is_launcher(process);
  process.exec.inherited = process.exec.inherited || was_launcher;
  observe(process, event.time, start.memory);
  end_exec(process, event.time,
           {.cause = EndEvent::Cause::kExec, .usage = start.usage, .memory = start.memory}, true);
  processes_.begin_exec(process, event, start);
  if (was_launcher) {
    // Our own child did nothing but start the command, so its time counts as the command's.
    ExecRow& launch = rows_.execs.back();
    launch.tool = process.exec.tool;
    launch.version = process.exec.version;
    launch.path = process.exec.path;
    launch.used.peak_rss_bytes = 0;
    launcher_pid_ = -1;
    observers_.end_launch(process);
  }
  note_executable(process);
  phases_.begin_exec(process, {});
  process.directory = process.command.directory;
  process.exec.owner = owners_.find(start.cgroup_id, process.variables);
  steps_.begin_exec(process, event.time, std::exchange(process.command, {}));
  process.exec.build_id = steps_.build_of(process.key);
}

void Recorder::on(const Event& event, const StartEvent& start) {
  Process* known = processes_.find(event.process);
  if (known == nullptr) {
    phases_.begin_exec(start_process(event, start), start.memory);
  } else if (start.kind == StartEvent::Kind::kExec) {
    active_.insert(event.process);
    on_exec(*known, event, start);
  } else {
    known->exec.owner = owners_.find(start.cgroup_id, known->variables);
  }
}

void Recorder::on(const Event& event, EnvironmentEvent& environment) {
  process_of(event).variables = std::move(environment.values);
}

void Recorder::on(const Event& event, CommandEvent& command) {
  process_of(event).command = std::move(command);
}

void Recorder::on(const Event& event, const ResizeEvent& resize) {
  observe(process_of(event), event.time, {.rss_bytes = resize.rss_bytes});
}

void Recorder::on(const Event& /*event*/, BusyEvent& busy) {
  busy_.insert(busy_.end(), busy.intervals.begin(), busy.intervals.end());
}

// A progress event may arrive after the process has ended, and must not adopt it again.
void Recorder::on(const Event& event, const ProgressEvent& progress) {
  if (Process* process = processes_.find(event.process)) {
    active_.insert(event.process);
    process->usage_so_far = progress.usage;
    observe(*process, event.time, progress.memory);
    phases_.on_progress(*process, progress.memory);
  }
}

void Recorder::on(const Event& event, const EndEvent& end) {
  Process& process = process_of(event);
  observe(process, event.time, end.memory);
  if (end.is_thread) {
    phases_.on_thread_end(process, event, end);
    calls_.on_thread_end(process, event, end);
  } else {
    end_process(process, event.time, end, true);
  }
}

void Recorder::on(const Event& event, const MarkerEvent& marker) {
  Process& process = process_of(event);
  observe(process, event.time, marker.memory);
  phases_.on_marker(process, event, marker);
  calls_.on_marker(process, event, phases_.coverage().find(marker.site));
}

// A phase's row must be in the same window as a row of its program, so those count as active.
void Recorder::on(const Event& event, const ProbeEvent& change) {
  for (const ProcessKey process : phases_.on_probes(change, event.time)) {
    active_.insert(process);
  }
}

void Recorder::on(const Event& event, const AttachEvent& change) {
  const auto detach = [&](const Process& process, uint32_t inode) {
    active_.insert(process.key);
    phases_.on_detach(process, inode, event.time);
  };
  if (change.kind == AttachEvent::Kind::kAllDetached) {
    for (Process* process : processes_.all()) {
      for (const uint32_t inode : process->attached.detach_all()) {
        detach(*process, inode);
      }
    }
  } else if (Process* process = processes_.find(event.process)) {
    // If a program without probes execs its own file, the probes are in time for the new program
    // but late for the current one.
    const bool is_late = change.kind == AttachEvent::Kind::kAttached &&
                         process->memory.find_file(change.inode) != nullptr;
    process->attached.apply(is_late ? AttachEvent{AttachEvent::Kind::kAttachedLate, change.inode}
                                    : change);
    if (change.kind == AttachEvent::Kind::kDetached) {
      detach(*process, change.inode);
    }
  }
}

// Ends the processes whose exit events were lost. Their exit status is unknown, and their usage is
// as last reported.
void Recorder::on(const Event& event, const CensusEvent& census) {
  for (Process* process : processes_.all()) {
    if (process->exec.start < census.since &&
        !std::ranges::binary_search(census.processes, process->key)) {
      end_process(*process, event.time,
                  {.cause = EndEvent::Cause::kStillRunning, .usage = process->usage_so_far},
                  gets_progress_);
    }
  }
}

// Leaves the frames in `frames_`.
StackOutcome Recorder::unwind_user_stack(Process& process, const Event& event) {
  const auto& sample = std::get<SampleEvent>(event.what);
  processes_.reread_if_suspect(process, event);
  StackOutcome outcome = StackOutcome::kExec;
  frames_.clear();
  // During an exec, between losing its old mappings and the exec event, a process has no user
  // stack.
  if (!is_launcher(process) &&
      (!process.replaced_memory || sample.context != SampleContext::kProgram ||
       sample.kernel_frames.empty())) {
    const auto open = [&](const Mapping& mapping) -> const CodeFilePtr& {
      return files_.open(process, mapping);
    };
    const auto find_debug_frame = [&](const CodeFile& file) {
      return debug_frames_.find(file, files_.lookup_context(process));
    };
    const auto walk_java = [&](Cursor& cursor, std::vector<Frame>& frames) {
      return runtimes_.walk_java(process, event, cursor, frames);
    };
    runtimes_.begin_sample();
    outcome = unwinder_.unwind(sample, process.memory, open, frames_, find_debug_frame, walk_java);
    runtimes_.add_python(process, sample, frames_);
  }
  for (Frame& frame : frames_) {
    frame.file = frame.file != nullptr ? frame.file : &files_.unknown();
  }
  return outcome;
}

void Recorder::add_wait_stack(Process& process, const Event& event, const SampleRow& place) {
  const auto& sample = std::get<SampleEvent>(event.what);
  const Nanos length =
      observers_.own_part(process, {event.time - sample.wait, event.time}, sample.blocker);
  const std::optional<WaitReason> reason = reason_of(sample.blocker);
  if (!reason || length < Nanos(PP_LONG_WAIT_NS) || is_launcher(process)) {
    return;
  }
  const StackOutcome outcome = unwind_user_stack(process, event);
  rows_.off_cpu.push_back(
      {event.time, place.exec_id, place.tid,
       stacks_.intern(outcome, frames_, [&] { return files_.lookup_context(process); }),
       place.span_id, place.sequence_id, *reason, length});
}

void Recorder::unwind(Process& process, const Event& event, SampleRow& row) {
  const auto& sample = std::get<SampleEvent>(event.what);
  const StackOutcome outcome = unwind_user_stack(process, event);
  if (phases_.estimate(process, event, frames_, outcome == StackOutcome::kWhole, row)) {
    ask_for_probes(process);
  }
  if (files_.guard().confinement()) {
    // A user without root learns only that the sample was in the kernel.
    frames_.insert(frames_.begin(), sample.kernel_frames.empty() ? 0 : 1, {&files_.kernel()});
  } else {
    frames_.insert(frames_.begin(), sample.kernel_frames.size(), {&files_.kernel()});
    for (size_t at = 0; at < sample.kernel_frames.size(); ++at) {
      frames_[at].address = sample.kernel_frames[at] - (at == 0 ? 0 : 1);
    }
  }
  ++outcomes_.at(raw(outcome));
  row.stack_id = stacks_.intern(outcome, frames_, [&] { return files_.lookup_context(process); });
}

void Recorder::add_subject(Process& process, const Event& event, SampleRow& row) {
  const SubjectTable::Result subject =
      subjects_.intern(process, std::get<SampleEvent>(event.what), frames_);
  row.subject_id = subject.id;
  if (subject.id && phases_.span_category(process, event.tid) == "codegen") {
    ++process.codegen_samples;
    process.optimizing_samples += subject.pass_category == "optimize" ? 1 : 0;
    process.exec.optimizing_ppm = process.optimizing_samples * kMillion / process.codegen_samples;
  }
}

void Recorder::on(const Event& event, const SampleEvent& sample) {
  Process& process = process_of(event);
  observe(process, event.time, {.rss_bytes = sample.rss_bytes});
  SampleRow row{.time = event.time,
                .exec_id = process.exec.id,
                .tid = event.tid,
                .cpu = event.cpu,
                .rss_bytes = sample.rss_bytes};
  const PhaseRow* scope = phases_.on_sample(process, event, sample, row);
  if (sample.wait != Nanos()) {
    add_wait_stack(process, event, row);
    return;
  }
  if (scopes_.is_on() && scope == nullptr) {
    scopes_.drop_sample();
    return;
  }
  // Copy the scope, because estimating may move the open phases and invalidate the pointer.
  const std::optional<PhaseRow> instance = scope != nullptr ? std::optional(*scope) : std::nullopt;
  unwind(process, event, row);
  if (reads_causes_) {
    add_subject(process, event, row);
  }
  if (instance) {
    scopes_.add(row, *instance);
  } else {
    rows_.samples.push_back(row);
  }
}

bool Recorder::tend(Nanos time) {
  phases_.coverage().judge_execs_ended_before(time - kVerdictDelay);
  const std::vector<FileId> released = files_.release_idle(time);
  for (const FileId file : released) {
    unwinder_.forget(file);
    stacks_.forget(file);
  }
  unwinder_.trim();
  steps_.tend(time);
  observers_.tend(false);
  return !released.empty();
}

void Recorder::finish(Nanos time) {
  observers_.catch_up(Nanos::max());
  const size_t seen_to_end = rows_.phases.size();
  for (Process* process : processes_.all()) {
    end_process(*process, time, {.cause = EndEvent::Cause::kStillRunning}, false);
  }
  for (PhaseRow& phase : std::span(rows_.phases).subspan(seen_to_end)) {
    phase.used = {};
  }
  phases_.coverage().judge_execs_ended_before(Nanos::max());
  scopes_.finish();
  steps_.finish(time);
  observers_.tend(true);
}

Rows Recorder::running_work(Nanos start, Nanos time) {
  Rows open;
  for (const ProcessKey key : active_) {
    if (const Process* process = processes_.find(key)) {
      open.processes.push_back(process->row);
      ExecRow& exec = open.execs.emplace_back(process->exec);
      exec.end = time;
      exec.used = to_measures(usage_between(process->usage_at_exec, process->usage_so_far),
                              process->peak_rss_bytes);
      phases_.snapshot(*process, time, open.phases);
    }
  }
  open.build_parts = steps_.builds().running(time);
  shift_times(open, -start);
  return open;
}

void Recorder::end_recording() {
  steps_.memory().flush();
  steps_.builds().add_memory_rows(true);
}

bool Recorder::begin_recording(Nanos time) {
  subjects_.start_afresh();
  steps_.memory().repeat(time);
  return stacks_.start_afresh();
}

Batch Recorder::take_batch(Nanos start, Nanos time) {
  if (!busy_.empty()) {
    rows_.busy.push_back(to_busy_row(std::exchange(busy_, {})));
  }
  steps_.builds().add_memory_rows(false);
  Batch batch{.rows = std::exchange(rows_, {}),
              .totals = steps_.totals(),
              .samples_by_outcome = std::exchange(outcomes_, {}),
              .unmatched = phases_.coverage().take_unmatched(),
              .until = time - start};
  active_.clear();
  observers_.forget_rows();
  if (scopes_.is_on()) {
    batch.totals.push_back({counter::kSamplesOutOfScope, scopes_.dropped()});
  }
  shift_times(batch.rows, -start);
  return batch;
}

}  // namespace phaseprof
