#pragma once

#include <absl/container/flat_hash_map.h>

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "analysis/recording/id_map.h"
#include "model/rows.h"

namespace phaseprof {

// Samples that differ only in their time, thread and CPU.
struct SampleGroup {
  ExecId exec{};
  StackId stack{};
  PhaseId span{};
  PhaseId sequence{};
  int64_t count = 0;
  SubjectId subject{};
};

struct TimedSample {
  Nanos time{};
  uint32_t group = 0;
};

// Scales counts of samples from one sampling period to another. Each rounding error is carried into
// the next count, so that the total is right.
class SampleRescaler {
 public:
  SampleRescaler(Nanos from, Nanos to)
      : weight_(to_seconds(from) / to_seconds(std::max(to, Nanos(1)))) {}

  int64_t operator()(int64_t count) {
    owed_ += weight_ * static_cast<double>(count);
    const int64_t scaled = std::llround(owed_);
    owed_ -= static_cast<double>(scaled);
    return scaled;
  }

 private:
  double weight_;
  double owed_ = 0;
};

class SampleGrouper {
 public:
  // Each returns the group's position.
  uint32_t add(const SampleGroup& group);
  uint32_t add(const SampleRow& row);
  std::vector<SampleGroup> take() { return std::move(groups_); }

 private:
  std::vector<SampleGroup> groups_;
  absl::flat_hash_map<std::tuple<ExecId, StackId, PhaseId, PhaseId, SubjectId>, size_t> positions_;
};

// A recording in memory. Every id in its rows has been checked to refer to an existing row, except
// a missed row's exec, a process's or a call's parent, and the ids in steps, commands, drivers,
// edges and step files.
class Recording {
 public:
  // Throws if the rows do not fit together. The samples in `rows` are not checked.
  // An outline has no processes, execs or phases, and its samples have only a stack. If it was read
  // with subjects, a sample that has one also has its exec, of which only the tool is known.
  Recording(Rows rows, std::vector<SampleGroup> samples, std::vector<TimedSample> times = {},
            bool is_outline = false);
  Recording(Recording&&) = default;
  Recording(const Recording&) = delete;

  const Rows& rows() const { return rows_; }
  const std::vector<SampleGroup>& samples() const { return samples_; }
  const std::vector<TimedSample>& sample_times() const { return times_; }
  bool is_outline() const { return is_outline_; }
  // False if the file lacks the table, so that what it would hold is unknown.
  bool has_measured(std::string_view table) const {
    return std::ranges::count(rows_.unmeasured_tables, table) == 0;
  }
  // Its approximate size in memory.
  size_t bytes();
  // Changes the counts of samples to what sampling with that period would have given.
  void resample(Nanos period);

  const ProcessRow& process(ProcessId id) const { return *processes_.find(id); }
  const ExecRow& exec(ExecId id) const { return *execs_.find(id); }
  const PhaseRow& phase(PhaseId id) const { return *phases_.find(id); }
  const StackRow& stack(StackId id) const { return *stacks_.find(id); }
  const FrameRow& frame(FrameId id) const { return *frames_.find(id); }
  const FileRow& file(FileId id) const { return *files_.find(id); }
  const SubjectRow& subject(SubjectId id) const { return *subjects_.find(id); }
  const std::string& name(NameId id) const { return names_.find(id)->text; }
  // The function, then what is inlined into it. Never empty.
  std::span<const SymbolRow> symbols(FrameId id) const { return symbols_.find(id); }
  bool is_kernel(FrameId id) const { return file(frame(id).file_id).path == kKernelPath; }

  Measure counter(std::string_view name) const;
  // Empty if it is not there.
  std::string fact(std::string_view key) const;
  Nanos period() const;
  Nanos wall() const;
  int32_t usable_cpus() const;
  // The line rows of the code from `start` to `start + size`, in address order.
  std::span<const LineRow> lines(FileId file, uint64_t start, uint64_t size) const;

 private:
  template <typename Row>
  using Index = IdMap<decltype(Row::id), const Row*>;

  void check() const;
  void check_subjects() const;

  Rows rows_;
  std::vector<SampleGroup> samples_;
  std::vector<TimedSample> times_;
  bool is_outline_;
  Index<ProcessRow> processes_;
  Index<ExecRow> execs_;
  Index<PhaseRow> phases_;
  Index<StackRow> stacks_;
  Index<FrameRow> frames_;
  Index<FileRow> files_;
  Index<NameRow> names_;
  Index<SubjectRow> subjects_;
  IdMap<FrameId, std::span<const SymbolRow>> symbols_;
};

}  // namespace phaseprof
