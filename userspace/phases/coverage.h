#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>
#include <set>

#include "model/batch.h"
#include "model/events.h"
#include "process/process_table.h"

namespace phaseprof {

// Knows what each site is and when each group was not attached, and so which programs ran with
// their phases partly unseen.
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
    std::set<std::string> names;  // Of the phases that it has made.
    bool is_attached = false;
    std::optional<Nanos> retired_at;
  };

  struct Hit {
    Group* group = nullptr;  // Null for a site that is no longer known.
    const Site* site = nullptr;
  };

  explicit Coverage(Rows& rows) : rows_(rows) {}

  void apply(const ProbeEvent& event, Nanos time);
  Hit find(SiteId site) const;

  // The group that has counted all of a program's allocations so far, or null.
  const ProbeGroup* allocator_of(const Process& process) const;

  // The verdict waits: a program is often over before its file has been looked at.
  void exec_ended(const Process& process, Nanos time);
  void judge_execs_ended_before(Nanos time);
  std::vector<UnmatchedMarker> take_unmatched() { return std::exchange(unmatched_, {}); }

 private:
  struct EndedExec {
    ExecId id{};
    std::string tool;
    Nanos start{};
    Nanos end{};
    bool was_adopted = false;
    std::vector<uint64_t> inodes;
  };

  void judge(const EndedExec& exec);

  Rows& rows_;
  std::map<GroupId, Group> groups_;
  bool has_allocators_ = false;
  absl::flat_hash_map<SiteId, Hit> sites_;
  std::deque<EndedExec> ended_;
  std::vector<UnmatchedMarker> unmatched_;
};

}  // namespace phaseprof
