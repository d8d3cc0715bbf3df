#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <vector>

#include "model/rows.h"

namespace phaseprof {

// Samples that differ only in their time, thread and CPU.
struct SampleGroup {
  ExecId exec{};
  StackId stack{};
  PhaseId span{};
  PhaseId sequence{};
  int64_t count = 0;
};

class SampleGrouper {
 public:
  void add(const SampleGroup& group);
  void add(const SampleRow& row);
  std::vector<SampleGroup> take() { return std::move(groups_); }

 private:
  std::vector<SampleGroup> groups_;
  absl::flat_hash_map<std::tuple<ExecId, StackId, PhaseId, PhaseId>, size_t> positions_;
};

// A recording in memory, whose every id is known to lead somewhere, except a missed row's exec and
// a process's parent.
class Recording {
 public:
  // Throws if the rows do not fit together. The samples in `rows` are ignored.
  Recording(Rows rows, std::vector<SampleGroup> samples);
  Recording(Recording&&) = default;
  Recording(const Recording&) = delete;

  const Rows& rows() const { return rows_; }
  const std::vector<SampleGroup>& samples() const { return samples_; }

  const ProcessRow& process(ProcessId id) const { return *processes_.at(id); }
  const ExecRow& exec(ExecId id) const { return *execs_.at(id); }
  const PhaseRow& phase(PhaseId id) const { return *phases_.at(id); }
  const StackRow& stack(StackId id) const { return *stacks_.at(id); }
  const FrameRow& frame(FrameId id) const { return *frames_.at(id); }
  const FileRow& file(FileId id) const { return *files_.at(id); }
  const std::string& name(NameId id) const { return names_.at(id)->text; }
  // The function, then what is inlined into it. Never empty.
  std::span<const SymbolRow> symbols(FrameId id) const { return symbols_.at(id); }
  bool is_kernel(FrameId id) const { return file(frame(id).file_id).path == kKernelPath; }

  Measure counter(std::string_view name) const;
  // Empty if it is not there.
  std::string fact(std::string_view key) const;
  Nanos period() const;

 private:
  template <typename Row>
  using Index = absl::flat_hash_map<decltype(Row::id), const Row*>;

  void check() const;

  Rows rows_;
  std::vector<SampleGroup> samples_;
  Index<ProcessRow> processes_;
  Index<ExecRow> execs_;
  Index<PhaseRow> phases_;
  Index<StackRow> stacks_;
  Index<FrameRow> frames_;
  Index<FileRow> files_;
  Index<NameRow> names_;
  absl::flat_hash_map<FrameId, std::span<const SymbolRow>> symbols_;
};

// `name` is for messages.
Recording load_recording(int descriptor, const std::string& name);
Recording load_recording(const std::string& path);

}  // namespace phaseprof
