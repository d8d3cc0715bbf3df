#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>
#include <set>
#include <span>

#include "model/batch.h"
#include "model/events.h"
#include "process/process_table.h"

namespace phaseprof {

// Maps probe sites to their markers, and works out which programs may have phases missing. Phases
// are missed if a marker was blocked for all processes while the program ran, or if the process did
// not have the file's probes for its whole run.
class Coverage {
 public:
  struct Group {
    struct Gap {
      Nanos from{};
      Nanos to = Nanos::max();
      MissReason reason{};
    };

    std::shared_ptr<const ProbeGroup> probes;
    std::vector<Gap> gaps;
    std::set<std::string> names;  // The names of the phases that it has produced.
    bool is_attached = false;     // Its hits count.
    std::optional<Nanos> retired_at;

    // Why it is blocked now, if it is.
    std::optional<MissReason> blocked() const;
  };

  struct Hit {
    Group* group = nullptr;  // Null for a site that is no longer known.
    const Site* site = nullptr;
  };

  explicit Coverage(Rows& rows) : rows_(rows) {}

  void apply(const ProbeEvent& event, Nanos time);
  Hit find(SiteId site) const;
  // The groups of every file with this inode number.
  std::span<Group* const> groups_in(uint64_t inode) const;

  // The group that has counted all of a program's allocations so far, or null.
  const ProbeGroup* allocator_of(const Process& process) const;

  // Queues the program to be judged later, because a program often ends before its files have been
  // examined for markers.
  void exec_ended(const Process& process, Nanos time);
  void judge_execs_ended_before(Nanos time);
  std::vector<UnmatchedMarker> take_unmatched() { return std::exchange(unmatched_, {}); }

 private:
  struct MappedCode {
    uint64_t inode = 0;
    size_t name_hash = 0;
    uint64_t size = 0;  // Known only for the executable.
  };

  struct EndedExec {
    ExecId id{};
    std::string tool;
    Nanos start{};
    Nanos end{};
    AttachedFiles attached;
    std::vector<MappedCode> files;
  };

  using Findings = std::set<std::pair<MissReason, std::optional<std::string>>>;

  static void add_findings(const EndedExec& exec, const Group& group, Findings& findings);
  void judge(const EndedExec& exec);

  Rows& rows_;
  std::map<GroupId, Group> groups_;
  absl::flat_hash_map<uint32_t, std::vector<Group*>> by_inode_;
  bool has_allocators_ = false;
  absl::flat_hash_map<SiteId, Hit> sites_;
  std::deque<EndedExec> ended_;
  std::vector<UnmatchedMarker> unmatched_;
};

}  // namespace phaseprof
