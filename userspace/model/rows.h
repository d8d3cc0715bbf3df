// The rows of a recording. fields() lists each row's columns in the order of store/schema.sql.
// Times count from the start of the recording.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/clock.h"
#include "model/build_rows.h"
#include "model/detail_rows.h"
#include "model/driver_rows.h"
#include "model/graph_rows.h"
#include "model/ids.h"
#include "model/measures.h"
#include "model/service_rows.h"
#include "model/subject_rows.h"

namespace phaseprof {

enum class StackOutcome : uint8_t {
  kWhole,
  kTruncated,
  kNoUnwindInfo,
  kNoFile,
  kNoMapping,
  kExec,  // This outcome and the later ones have no user stack.
  kExit,
  kKernelThread,
};

inline constexpr std::array<std::string_view, 8> kStackOutcomeNames = {
    "whole",      "truncated", "no unwind info", "no file",
    "no mapping", "exec",      "exit",           "kernel thread"};

constexpr bool has_user_stack(StackOutcome outcome) {
  return outcome < StackOutcome::kExec;
}

enum class PhaseEnding : uint8_t {
  kReturned,
  kTailCall,
  kUnwound,
  kNextMark,
  kExec,
  kExited,
  kKilled,
  kStillRunning,
  kDetached,
};

inline constexpr std::array<std::string_view, 9> kPhaseEndingNames = {
    "returned", "tail_call", "unwound",       "next_mark", "exec",
    "exited",   "killed",    "still_running", "detached"};

inline constexpr std::string_view kKernelPath = "[kernel]";

struct FactRow {
  static constexpr std::string_view kTable = "facts";
  std::string key;
  std::string value;

  auto fields() { return std::tie(key, value); }
};

struct CounterRow {
  static constexpr std::string_view kTable = "counters";
  std::string name;
  int64_t value = 0;

  auto fields() { return std::tie(name, value); }
};

struct WarningRow {
  static constexpr std::string_view kTable = "warnings";
  std::string text;

  auto fields() { return std::tie(text); }
};

struct ProcessRow {
  static constexpr std::string_view kTable = "processes";
  ProcessId id{};
  std::optional<ProcessId> parent_id;
  int pid = 0;
  std::optional<int> wait_status;
  bool oom_killed = false;

  auto fields() { return std::tie(id, parent_id, pid, wait_status, oom_killed); }
};

struct ExecRow {
  static constexpr std::string_view kTable = "execs";
  ExecId id{};
  ProcessId process_id{};
  std::string tool;
  std::string version;
  std::string path;
  std::string category;    // The category of its time outside any phase.
  bool inherited = false;  // A forked child that is still running its parent's program.
  Nanos start{};
  Nanos end{};
  Measures used;
  Owner owner;
  // Of its samples in phases whose category is "codegen", the parts per million that were in an
  // optimization pass. Unset if there were no such samples.
  Measure optimizing_ppm;
  std::optional<BuildId> build_id;  // Set only in the service's windows.

  auto fields() {
    return std::tuple_cat(
        std::tie(id, process_id, tool, version, path, category, inherited, start, end),
        used.fields(), std::tie(owner, optimizing_ppm, build_id));
  }
};

struct FileRow {
  static constexpr std::string_view kTable = "files";
  FileId id{};
  std::string path;
  std::string build_id;

  auto fields() { return std::tie(id, path, build_id); }
};

struct NameRow {
  static constexpr std::string_view kTable = "names";
  NameId id{};
  std::string text;

  auto fields() { return std::tie(id, text); }
};

struct FrameRow {
  static constexpr std::string_view kTable = "frames";
  FrameId id{};
  FileId file_id{};
  uint64_t address = 0;

  auto fields() { return std::tie(id, file_id, address); }
};

struct SymbolRow {
  static constexpr std::string_view kTable = "symbols";
  FrameId frame_id{};
  int depth = 0;  // 0 for the function itself, then what is inlined into it.
  NameId function{};
  std::optional<NameId> source;
  std::optional<int> line;
  // What follows the name to tell overloads apart, as in "(Call*) const" or " (parser.c:12)".
  std::optional<NameId> variant;

  auto fields() { return std::tie(frame_id, depth, function, source, line, variant); }
};

struct StackRow {
  static constexpr std::string_view kTable = "stacks";
  StackId id{};
  StackOutcome outcome = StackOutcome::kWhole;
  std::vector<FrameId> frames;  // Root first.

  auto fields() { return std::tie(id, outcome, frames); }
};

struct SampleRow {
  static constexpr std::string_view kTable = "samples";
  Nanos time{};
  ExecId exec_id{};
  int tid = 0;
  int cpu = 0;
  StackId stack_id{};
  std::optional<PhaseId> span_id;  // The innermost open span of its thread or goroutine.
  std::optional<PhaseId> sequence_id;
  int64_t rss_bytes = 0;
  std::optional<SubjectId> subject_id;  // The leaf of its chain. Only compilers' samples have one.

  auto fields() {
    return std::tie(time, exec_id, tid, cpu, stack_id, span_id, sequence_id, rss_bytes, subject_id);
  }
};

// A thread was off the CPU for a long time, with this stack. Only `record --off-cpu` writes these.
struct OffCpuRow {
  static constexpr std::string_view kTable = "off_cpu";
  Nanos time{};  // When the wait ended.
  ExecId exec_id{};
  int tid = 0;
  StackId stack_id{};
  std::optional<PhaseId> span_id;
  std::optional<PhaseId> sequence_id;
  WaitReason reason = WaitReason::kOther;
  Nanos length{};

  auto fields() {
    return std::tie(time, exec_id, tid, stack_id, span_id, sequence_id, reason, length);
  }
};

struct PhaseRow {
  static constexpr std::string_view kTable = "phases";
  PhaseId id{};
  ExecId exec_id{};
  std::optional<PhaseId> parent_id;
  std::optional<int> tid;  // None for a phase of the whole process.
  std::string name;
  std::string category;
  Nanos start{};
  Nanos end{};
  PhaseEnding ending = PhaseEnding::kReturned;
  bool estimated = false;  // Its CPU time is estimated from samples.
  int64_t self_cpu_ns = 0;
  int64_t start_rss_bytes = 0;
  int64_t end_rss_bytes = 0;
  Measure live_bytes;
  Measures used;
  // Its start or end is also estimated from samples, so it may stand for several calls. This field
  // is not stored.
  bool has_estimated_bounds = false;

  auto fields() {
    return std::tuple_cat(
        std::tie(id, exec_id, parent_id, tid, name, category, start, end, ending, estimated,
                 self_cpu_ns, start_rss_bytes, end_rss_bytes, live_bytes),
        used.fields());
  }
};

// Phases of one exec are, or may be, missing.
struct MissedRow {
  static constexpr std::string_view kTable = "missed";
  ExecId exec_id{};
  std::optional<std::string> phase;  // Set if that phase's totals are unknown because of it.
  std::string reason;

  auto fields() { return std::tie(exec_id, phase, reason); }
};

struct SampledPhaseRow {
  static constexpr std::string_view kTable = "sampled_phases";
  std::string tool;  // This and the function are globs.
  std::string function;
  std::string name;
  std::string category;

  auto fields() { return std::tie(tool, function, name, category); }
};

// Any number of rows: a batch on its way to the store, or a whole recording.
struct Rows {
  std::vector<FactRow> facts;
  std::vector<CounterRow> counters;
  std::vector<WarningRow> warnings;
  std::vector<ProcessRow> processes;
  std::vector<ExecRow> execs;
  std::vector<FileRow> files;
  std::vector<NameRow> names;
  std::vector<FrameRow> frames;
  std::vector<SymbolRow> symbols;
  std::vector<StackRow> stacks;
  std::vector<SampleRow> samples;
  std::vector<PhaseRow> phases;
  std::vector<MissedRow> missed;
  std::vector<SampledPhaseRow> sampled_phases;
  std::vector<StepRow> steps;
  std::vector<CommandRow> commands;
  std::vector<MemoryRow> memory;
  std::vector<BusyRow> busy;
  std::vector<ScopeRow> scopes;
  std::vector<CallRow> calls;
  std::vector<CodeRow> code;
  std::vector<LineRow> lines;
  std::vector<SubjectRow> subjects;
  std::vector<PathRow> paths;
  std::vector<EdgeRow> edges;
  std::vector<StepFilesRow> step_files;
  std::vector<DriverRow> drivers;
  std::vector<DaemonRow> daemons;
  std::vector<OffCpuRow> off_cpu;
  std::vector<BuildPartRow> build_parts;
  std::vector<BuildMemoryRow> build_memory;
  std::vector<NeighbourRow> neighbours;
  std::vector<CauseRow> causes;
  // The tables that the file did not have. They are unknown, whereas an empty table means "none".
  std::vector<std::string_view> unmeasured_tables;

  auto tables() {
    return std::tie(facts, counters, warnings, processes, execs, files, names, frames, symbols,
                    stacks, samples, phases, missed, sampled_phases, steps, commands, memory, busy,
                    scopes, calls, code, lines, subjects, paths, edges, step_files, drivers,
                    daemons, off_cpu, build_parts, build_memory, neighbours, causes);
  }
};

}  // namespace phaseprof
