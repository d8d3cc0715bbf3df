#include "gate/attachments.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "gate/process_view.h"

namespace phaseprof {
namespace {

AttachEvent detached(const FileStamp& file, MissReason reason) {
  return {AttachEvent::Kind::kDetached, static_cast<uint32_t>(file.inode), reason};
}

}  // namespace

bool Attachments::Family::covers(ProcessKey process, const FileStamp& file) const {
  return (members.contains(process) || (process == vfork_parent && !members.empty())) &&
         probes->file.may_share_breakpoints(file);
}

void Attachments::on_fork(Family& family, const pp_lineage& fork) {
  Member& child = family.members[ProcessKey{fork.process}];
  child.pid = static_cast<int>(fork.pid);
  child.has_events = family.reach == Reach::kDescendants;
  try {
    if (child.has_events && family.probes->uprobes.needs_anchors()) {
      child.anchors = family.probes->uprobes.anchor(child.pid);
    }
  } catch (const Error&) {
    return;  // It has the inherited events anyway.
  }
}

void Attachments::on_exec(Family& family, ProcessKey process) {
  family.vfork_parent = {};
  if (!family.members.at(process).has_events) {
    family.members.erase(process);
  }
}

void Attachments::update() {
  kernel_.read_lineage([this](const pp_lineage& record) {
    for (Family& family : families_) {
      if (record.kind == PP_FORK && family.members.contains(ProcessKey{record.parent})) {
        on_fork(family, record);
      } else if (record.kind == PP_EXEC && family.members.contains(ProcessKey{record.process})) {
        on_exec(family, ProcessKey{record.process});
      } else if (record.kind == PP_EXIT) {
        family.members.erase(ProcessKey{record.process});
      }
    }
  });
}

void Attachments::close_finished() {
  families_.remove_if([](const Family& family) { return family.members.empty(); });
}

// A process that was already exiting when it was attached never reports its exit.
void Attachments::forget_vanished() {
  std::vector<ProcessKey> vanished;
  for (const Family& family : families_) {
    for (const auto& [process, member] : family.members) {
      if (kill(member.pid, 0) != 0 && errno == ESRCH) {
        vanished.push_back(process);
      }
    }
  }
  // Read any last forks of these processes before forgetting them.
  update();
  for (const ProcessKey process : vanished) {
    kernel_.unfollow(process);
    for (Family& family : families_) {
      family.members.erase(process);
    }
  }
}

bool Attachments::covers(ProcessKey process, const FileStamp& file) const {
  return std::ranges::any_of(families_,
                             [&](const Family& family) { return family.covers(process, file); });
}

bool Attachments::has_member(ProcessKey process, const FileStamp& file) const {
  return std::ranges::any_of(families_, [&](const Family& family) {
    return family.members.contains(process) && family.probes->file.may_share_breakpoints(file);
  });
}

bool Attachments::covers_any_process(const FileStamp& file) const {
  return std::ranges::any_of(families_, [&](const Family& family) {
    return family.probes->file.key() == file.key() ||
           family.probes->file.may_share_breakpoints(file);
  });
}

bool Attachments::is_in_use(const ProbesPtr& probes) const {
  return std::ranges::count(families_, probes, &Family::probes) != 0;
}

// Returns false if there is no room for it.
bool Attachments::open_family(const ProbesPtr& probes, ProcessKey process, int pid,
                              const std::vector<int>& threads, Uprobes::Timing timing,
                              Reach reach) {
  // It is followed first, so that no child can inherit the events unnoticed.
  const bool needed_anchors = probes->uprobes.needs_anchors();
  if (!kernel_.follow(process, needed_anchors)) {
    return false;
  }
  Family family{probes, reach};
  for (const int tid : threads) {
    std::ranges::move(reach == Reach::kDescendants ? probes->uprobes.attach(tid, timing)
                                                   : probes->uprobes.anchor(tid, timing),
                      std::back_inserter(family.events));
  }
  if (probes->uprobes.needs_anchors() != needed_anchors) {
    kernel_.follow(process, true);
  }
  family.members[process].pid = pid;
  families_.push_back(std::move(family));
  return true;
}

void Attachments::attach(const ProbesPtr& probes, const pp_inspection& process,
                         const std::vector<int>& threads, Uprobes::Timing timing, Reach reach) {
  const ProcessKey key{process.process};
  if (!open_family(probes, key, static_cast<int>(process.pid), threads, timing, reach)) {
    kernel_.report(key, detached(probes->file, MissReason::kProbeLimit));
    return;
  }
  families_.back().vfork_parent = ProcessKey{process.vfork_parent};
  const bool is_late = timing == Uprobes::Timing::kAfterMapping;
  kernel_.report(key, {is_late ? AttachEvent::Kind::kAttachedLate : AttachEvent::Kind::kAttached,
                       static_cast<uint32_t>(probes->file.inode)});
}

// Inherited events cannot be closed one at a time. So each member that is to keep its breakpoints
// gets events of its own, on `successor`, and then the family's are closed.
void Attachments::break_up(Families::iterator family, const ProbesPtr& successor,
                           ProcessKey left_out, MissReason reason) {
  constexpr int kRounds = 4;
  absl::flat_hash_set<ProcessKey> tried = {left_out};
  // Members may fork meanwhile.
  for (int round = 0; successor && round < kRounds; ++round) {
    for (const auto& [process, member] : family->members) {
      try {
        if (tried.insert(process).second) {
          open_family(successor, process, member.pid, ProcessView(member.pid).threads(),
                      Uprobes::Timing::kBeforeMapping, Reach::kDescendants);
        }
      } catch (const Error&) {
        continue;  // It is reported as detached below.
      }
    }
    update();
  }
  family->events.clear();
  update();
  const Family closed = std::move(*family);
  families_.erase(family);
  for (const auto& [process, member] : closed.members) {
    if (!has_member(process, closed.probes->file)) {
      kernel_.report(process, detached(closed.probes->file, reason));
    }
  }
}

void Attachments::detach_process(ProcessKey process, const FileStamp& file, MissReason reason) {
  const auto covers_it = [&](const Family& family) { return family.covers(process, file); };
  for (auto family = std::ranges::find_if(families_, covers_it); family != families_.end();
       family = std::ranges::find_if(families_, covers_it)) {
    // A child that still shares the process's memory cannot keep its probes either.
    break_up(family, family->vfork_parent == process ? nullptr : ProbesPtr(family->probes), process,
             reason);
  }
}

void Attachments::detach_all(const ProbesPtr& probes, MissReason reason) {
  for (auto next = families_.begin(); next != families_.end();) {
    if (const auto family = next++; !probes || family->probes == probes) {
      break_up(family, nullptr, {}, reason);
    }
  }
}

void Attachments::replace(const ProbesPtr& from, const ProbesPtr& to) {
  for (auto family = std::ranges::find(families_, from, &Family::probes); family != families_.end();
       family = std::ranges::find(families_, from, &Family::probes)) {
    break_up(family, to, {}, MissReason::kRefused);
  }
}

}  // namespace phaseprof
