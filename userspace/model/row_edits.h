#pragma once

#include <algorithm>
#include <iterator>

#include "model/rows.h"

namespace phaseprof {

// Shifts a time that has an `early_ns` beside it, which takes up whatever would be below zero.
inline void shift_time(Nanos& time, Measure& early_ns, Nanos by) {
  time += by - Nanos(early_ns.value_or(0));
  early_ns = time < Nanos() ? Measure(-time.count()) : Measure();
  time = std::max(time, Nanos());
}

// No time goes below zero.
inline void shift_times(Rows& rows, Nanos by) {
  const auto shift = [by](Nanos& time) { time = std::max(time + by, Nanos(0)); };
  for (SampleRow& sample : rows.samples) {
    shift(sample.time);
  }
  for (ExecRow& exec : rows.execs) {
    shift(exec.start);
    shift(exec.end);
  }
  for (PhaseRow& phase : rows.phases) {
    shift(phase.start);
    shift(phase.end);
  }
  for (StepRow& step : rows.steps) {
    shift_time(step.end, step.early_ns, by);
  }
  for (EdgeRow& edge : rows.edges) {
    shift_time(edge.ready, edge.early_ns, by);
  }
  for (DriverRow& driver : rows.drivers) {
    shift(driver.end);
  }
  for (OffCpuRow& wait : rows.off_cpu) {
    shift(wait.time);
  }
  for (MemoryRow& memory : rows.memory) {
    shift(memory.time);
  }
  for (BuildPartRow& part : rows.build_parts) {
    shift_time(part.end, part.early_ns, by);
  }
  for (BuildMemoryRow& memory : rows.build_memory) {
    shift(memory.time);
  }
  for (BusyRow& busy : rows.busy) {
    shift(busy.until);
  }
}

inline void append_rows(Rows& rows, Rows more) {
  const auto append = [&rows]<typename Table>(Table& table) {
    std::ranges::move(table, std::back_inserter(std::get<Table&>(rows.tables())));
  };
  std::apply([&append](auto&... table) { (append(table), ...); }, more.tables());
}

// Roughly what holding them costs.
inline size_t bytes_of(Rows& rows) {
  size_t bytes =
      std::apply([](const auto&... table) { return ((table.size() * sizeof(table[0])) + ...); },
                 rows.tables());
  for (const StackRow& stack : rows.stacks) {
    bytes += stack.frames.size() * sizeof(FrameId);
  }
  for (const BusyRow& busy : rows.busy) {
    bytes += busy.lengths.size() * sizeof(uint64_t);
  }
  for (const CommandRow& command : rows.commands) {
    bytes += command.text.size();
  }
  for (const SubjectRow& subject : rows.subjects) {
    bytes += subject.name.size() + (subject.file ? subject.file->size() : 0);
  }
  for (const PathRow& path : rows.paths) {
    bytes += path.path.size();
  }
  for (const StepFilesRow& files : rows.step_files) {
    bytes += (files.reads.size() + files.writes.size()) * sizeof(PathId);
  }
  return bytes;
}

}  // namespace phaseprof
