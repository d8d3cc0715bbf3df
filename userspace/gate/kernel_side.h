#pragma once

#include <functional>
#include <vector>

#include "capture/programs.h"
#include "capture/ring.h"
#include "gate/uprobes.h"

namespace phaseprof {

// The gate's end of bpf/gate.bpf.c.
class KernelSide {
 public:
  // Takes a descriptor for each GatePart, and attaches the tracepoints. Throws if it cannot.
  explicit KernelSide(std::vector<Fd> parts);

  // `thread` is a directory of /proc. It may be empty, to ask about the file alone.
  pp_inspection inspect(const Fd& file, const Fd& thread) const;

  // Subscribes to the forks, execs and exit of the process and its future descendants. Returns
  // false if the BPF map is full.
  bool follow(ProcessKey process, bool forks_are_urgent) const;
  void unfollow(ProcessKey process) const;
  int lineage_descriptor() const { return part(GatePart::kLineage); }
  void read_lineage(const std::function<void(const pp_lineage&)>& visit);

  // Puts an AttachEvent into the recording.
  void report(ProcessKey process, const AttachEvent& event) const;

  Uprobes::Handlers handlers() const {
    return {part(GatePart::kOnMarker), part(GatePart::kOnAllocator)};
  }

 private:
  int part(GatePart which) const {
    return raw(which) < parts_.size() ? parts_[raw(which)].get() : -1;
  }

  std::vector<Fd> parts_;
  std::vector<Fd> links_;
  Ring lineage_;
};

}  // namespace phaseprof
