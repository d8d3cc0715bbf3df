#include "phases/coverage.h"

#include <algorithm>

#include "base/text.h"

namespace phaseprof {

void Coverage::apply(const ProbeEvent& event, Nanos time) {
  Group& group = groups_[event.group->id];
  if (!group.probes) {
    group.probes = event.group;
    has_allocators_ = has_allocators_ || group.probes->marker.kind == MarkerKind::kAllocator;
    for (const Site& site : group.probes->sites) {
      sites_[site.id] = {&group, &site};
    }
  }
  const auto open_gap = std::ranges::find(group.gaps, Nanos::max(), &Group::Gap::to);
  switch (event.kind) {
    case ProbeEvent::Kind::kWanted:
      group.gaps.push_back({event.since, Nanos::max(), MissReason::kAttachedLate});
      group.is_attached = true;
      break;
    case ProbeEvent::Kind::kLostHits:
      group.gaps.push_back({event.since, time, MissReason::kRingFull});
      break;
    case ProbeEvent::Kind::kDetached:
      group.is_attached = false;
      if (open_gap != group.gaps.end()) {
        open_gap->reason = event.reason;
      } else {
        group.gaps.push_back({time, Nanos::max(), event.reason});
      }
      break;
    case ProbeEvent::Kind::kRetired:
      group.is_attached = false;
      group.retired_at = time;
      [[fallthrough]];
    case ProbeEvent::Kind::kAttached:
      if (open_gap != group.gaps.end()) {
        open_gap->to = time;
      }
  }
}

Coverage::Hit Coverage::find(SiteId site) const {
  const auto found = sites_.find(site);
  return found == sites_.end() ? Hit() : found->second;
}

const ProbeGroup* Coverage::allocator_of(const Process& process) const {
  if (!has_allocators_) {
    return nullptr;
  }
  const ProbeGroup* counter = nullptr;
  for (const auto& [id, group] : groups_) {
    if (group.probes->marker.kind != MarkerKind::kAllocator || group.retired_at ||
        process.exec_memory().find_file(group.probes->inode) == nullptr) {
      continue;
    }
    if (std::ranges::any_of(group.gaps,
                            [&](const Group::Gap& gap) { return gap.to > process.exec.start; })) {
      return nullptr;
    }
    counter = group.probes.get();
  }
  return counter;
}

void Coverage::exec_ended(const Process& process, Nanos time) {
  if (process.exec.inherited) {
    return;
  }
  EndedExec& exec = ended_.emplace_back(
      EndedExec{process.exec.id, process.exec.tool, process.exec.start, time, process.was_adopted});
  exec.inodes.reserve(process.exec_memory().mappings().size());
  for (const Mapping& mapping : process.exec_memory().mappings()) {
    exec.inodes.push_back(mapping.file->inode.number);
  }
}

void Coverage::judge(const EndedExec& exec) {
  std::set<std::pair<MissReason, std::optional<std::string>>> findings;
  std::map<std::string_view, const Marker*> unmatched;  // By origin; null once any file has it.
  for (const auto& [id, group] : groups_) {
    const ProbeGroup& probes = *group.probes;
    const auto is_probed = [&](uint64_t inode) { return is_same_inode(inode, probes.inode); };
    if (probes.marker.kind == MarkerKind::kAllocator ||
        std::ranges::none_of(exec.inodes, is_probed) || !probes.marker.applies_to(exec.tool)) {
      continue;
    }
    if (probes.is_unmatched) {
      unmatched.emplace(probes.marker.origin, &probes.marker);
      continue;
    }
    unmatched[probes.marker.origin] = nullptr;
    if (exec.was_adopted) {
      findings.emplace(MissReason::kAttachedLate, std::nullopt);
    }
    for (const Group::Gap& gap : group.gaps) {
      if (gap.from > exec.end || gap.to < exec.start) {
        continue;
      }
      if (gap.reason < MissReason::kOverBudget || group.names.empty()) {
        findings.emplace(gap.reason, std::nullopt);
        continue;
      }
      for (const std::string& name : group.names) {
        findings.emplace(gap.reason, name);
      }
    }
  }
  for (const auto& [origin, marker] : unmatched) {
    if (marker != nullptr) {
      unmatched_.push_back({exec.tool, marker->preset, marker->name});
    }
  }
  for (const auto& [reason, phase] : findings) {
    rows_.missed.push_back({exec.id, phase, std::string(kMissReasonNames.at(raw(reason)))});
  }
}

void Coverage::judge_execs_ended_before(Nanos time) {
  for (; !ended_.empty() && ended_.front().end < time; ended_.pop_front()) {
    judge(ended_.front());
  }
  std::erase_if(groups_, [&](const auto& entry) {
    const Group& group = entry.second;
    const bool is_over = group.retired_at && *group.retired_at < time;
    if (is_over) {
      for (const Site& site : group.probes->sites) {
        sites_.erase(site.id);
      }
    }
    return is_over;
  });
}

}  // namespace phaseprof
