#pragma once

#include <map>
#include <string>

#include "model/batch.h"
#include "service/frame_catalog.h"

namespace phaseprof {

// Gathers one pipeline's batches into windows, each of which is a recording by itself.
//
// A process, exec or phase that spans windows has a row in each in which it was active, under one
// id, with only what it used there.
class Window {
 public:
  explicit Window(std::string target) : target_(std::move(target)) {}

  void set_sampled_phases(std::vector<SampledPhaseRow> rules) {
    constants_.sampled_phases = std::move(rules);
  }
  void add(Batch batch);
  // Since the Unix epoch.
  Nanos start() const;
  Nanos end() const { return start() + (until_ - since_); }

  // Returns the window so far, with times that count from its start.
  Rows contents() const;
  // Returns the same as contents(), and begins the next window.
  Rows close();

 private:
  Rows complete(Rows rows) const;
  int64_t total(const std::string& name) const {
    return totals_.contains(name) ? totals_.at(name) : 0;
  }

  std::string target_;
  Rows constants_;
  Rows rows_;
  FrameCatalog frames_;
  bool forgets_frames_ = false;
  std::map<ProcessId, ProcessRow> open_processes_;
  std::map<ExecId, ExecRow> open_execs_;
  std::map<PhaseId, PhaseRow> open_phases_;
  std::map<BuildId, BuildPartRow> open_builds_;
  std::map<std::string, int64_t> totals_;
  Nanos since_{};
  Nanos until_{};
  // What earlier windows hold.
  std::map<ExecId, ExecRow> earlier_execs_;
  std::map<PhaseId, PhaseRow> earlier_phases_;
  std::map<std::string, int64_t> earlier_totals_;
};

}  // namespace phaseprof
