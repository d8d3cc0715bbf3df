#include "pipeline/recorder.h"

#include <algorithm>

namespace phaseprof {
namespace {

// How long the prober may take to look at a file that was first seen in an exec.
constexpr Nanos kVerdictDelay = std::chrono::seconds(5);

void raise_peak(Process& process, const Memory& memory) {
  process.peak_rss_bytes =
      std::max({process.peak_rss_bytes, memory.rss_bytes, memory.recent_peak_bytes});
}

}  // namespace

Recorder::Recorder(RecorderOptions options, FileTable& files, ProcessTable::MapsReader read_maps)
    : launcher_pid_(options.launcher_pid == 0 ? -1 : options.launcher_pid),
      files_(files),
      processes_(std::move(read_maps), rows_),
      phases_(std::move(options.tool_rules), options.period, rows_),
      stacks_(rows_) {}

void Recorder::apply(Event& event) {
  std::visit([&](auto& what) { on(event, what); }, event.what);
}

// If its start was lost, a process is taken up from here on, with what /proc still shows.
Process& Recorder::process_of(const Event& event) {
  Process* process = processes_.find(event.process);
  return process != nullptr ? *process : processes_.start(event, {StartEvent::Kind::kAdopt});
}

void Recorder::on_exec(Process& process, const Event& event, const StartEvent& start) {
  const bool was_launcher = is_launcher(process);
  process.exec.inherited = process.exec.inherited || was_launcher;
  raise_peak(process, start.memory);
  phases_.end_exec(process, event.time,
                   {.cause = EndEvent::Cause::kExec, .usage = start.usage, .memory = start.memory});
  processes_.end_exec(process, event.time, start.usage);
  processes_.begin_exec(process, event, start);
  if (was_launcher) {
    // All that it did in view was to start the command, so that is the command's work.
    ExecRow& launch = rows_.execs.back();
    launch.tool = process.exec.tool;
    launch.version = process.exec.version;
    launch.path = process.exec.path;
    launch.used.peak_rss_bytes = 0;
    launcher_pid_ = -1;
  }
  phases_.begin_exec(process, {});
}

void Recorder::on(const Event& event, const StartEvent& start) {
  Process* known = processes_.find(event.process);
  if (known == nullptr) {
    phases_.begin_exec(processes_.start(event, start), start.memory);
  } else if (start.kind == StartEvent::Kind::kExec) {
    on_exec(*known, event, start);
  }
}

void Recorder::on(const Event& event, const EndEvent& end) {
  Process& process = process_of(event);
  raise_peak(process, end.memory);
  if (end.is_thread) {
    phases_.on_thread_end(process, event, end);
    return;
  }
  phases_.end_exec(process, event.time, end);
  processes_.end_exec(process, event.time, end.usage);
  const bool has_exited = end.cause == EndEvent::Cause::kExit;
  processes_.remove(process, has_exited ? std::optional(end.wait_status) : std::nullopt);
}

void Recorder::on(const Event& event, const MarkerEvent& marker) {
  Process& process = process_of(event);
  raise_peak(process, marker.memory);
  phases_.on_marker(process, event, marker);
}

void Recorder::on(const Event& event, const SampleEvent& sample) {
  Process& process = process_of(event);
  processes_.reread_if_suspect(process, event);
  raise_peak(process, {.rss_bytes = sample.rss_bytes});
  StackOutcome outcome = StackOutcome::kExec;
  frames_.clear();
  // Between losing its mappings and the exec's own event, a process has no stack to speak of.
  if (!is_launcher(process) &&
      (!process.replaced_memory || sample.context != SampleContext::kProgram ||
       sample.kernel_frames.empty())) {
    const auto open = [&](const Mapping& mapping) -> const CodeFilePtr& {
      return files_.open(process, mapping);
    };
    outcome = unwinder_.unwind(sample, process.memory, open, frames_);
  }
  for (Frame& frame : frames_) {
    frame.file = frame.file != nullptr ? frame.file : &files_.unknown();
  }
  frames_.insert(frames_.begin(), sample.kernel_frames.size(), {&files_.kernel()});
  for (size_t at = 0; at < sample.kernel_frames.size(); ++at) {
    frames_[at].address = sample.kernel_frames[at] - (at == 0 ? 0 : 1);
  }
  SampleRow row{
      .time = event.time,
      .exec_id = process.exec.id,
      .tid = event.tid,
      .cpu = event.cpu,
      .stack_id = stacks_.intern(outcome, frames_, [&] { return files_.viewpoint(process); }),
      .rss_bytes = sample.rss_bytes};
  phases_.on_sample(process, event, sample, row);
  rows_.samples.push_back(row);
}

void Recorder::tend(Nanos time) {
  phases_.coverage().judge_execs_ended_before(time - kVerdictDelay);
  for (const FileId file : files_.release_idle(time)) {
    unwinder_.forget(file);
    stacks_.forget(file);
  }
  unwinder_.trim();
}

void Recorder::finish(Nanos time) {
  const size_t seen_to_end = rows_.phases.size();
  for (Process* process : processes_.all()) {
    phases_.end_exec(*process, time, {.cause = EndEvent::Cause::kStillRunning});
    processes_.end_exec(*process, time, std::nullopt);
    processes_.remove(*process, std::nullopt);
  }
  for (PhaseRow& phase : std::span(rows_.phases).subspan(seen_to_end)) {
    phase.used = {};
  }
  phases_.coverage().judge_execs_ended_before(Nanos::max());
}

Rows Recorder::take_rows(Nanos start) {
  const auto shift = [start](Nanos& time) { time = std::max(time - start, Nanos(0)); };
  for (SampleRow& sample : rows_.samples) {
    shift(sample.time);
  }
  for (ExecRow& exec : rows_.execs) {
    shift(exec.start);
    shift(exec.end);
  }
  for (PhaseRow& phase : rows_.phases) {
    shift(phase.start);
    shift(phase.end);
  }
  return std::exchange(rows_, {});
}

}  // namespace phaseprof
