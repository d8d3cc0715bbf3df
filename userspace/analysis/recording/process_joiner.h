#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <map>
#include <string>

#include "analysis/recording/recording.h"

namespace phaseprof {

// Joins the parts of each process that lie in different windows, and holds only the processes that
// may still have parts to come. For example:
//
//   window 1: a, b (first part)     window 2: b (second part), c     gives: a, then b and c
//
// Its results are recordings of whole processes with their execs and phases, and no samples.
class ProcessJoiner {
 public:
  // Past this many held rows, everything is given out, whole or not. A process or a phase that is
  // running at that moment then counts as two, and their times still add up.
  static constexpr size_t kMaxHeldRows = 300'000;

  using Take = std::function<void(const Recording&)>;

  explicit ProcessJoiner(Take take) : take_(std::move(take)) {}

  // Windows must come in time order. `offset` is how long after the first one this one starts.
  void add(const Recording& window, Nanos offset);
  void finish() { release(std::nullopt); }

 private:
  struct Held {
    ProcessRow process;
    std::map<ExecId, ExecRow> execs;
    std::map<PhaseId, PhaseRow> phases;
    std::vector<MissedRow> missed;
    Nanos last_seen{};
  };

  void hold(const Recording& window, Nanos offset);
  // Without a time, it releases unfinished processes too.
  void release(std::optional<Nanos> ended_before);

  Take take_;
  std::string run_;
  absl::flat_hash_map<ProcessId, Held> held_;
  absl::flat_hash_map<ExecId, ProcessId> process_of_;
  size_t held_rows_ = 0;
};

}  // namespace phaseprof
