#include "phases/coverage.h"

#include <algorithm>

#include "base/text.h"

namespace phaseprof {

namespace {

size_t hash_of_name(std::string_view path) {
  return std::hash<std::string_view>()(base_name(path));
}

}  // namespace

std::optional<MissReason> Coverage::Group::blocked() const {
  const auto open = std::ranges::find(gaps, Nanos::max(), &Gap::to);
  return open != gaps.end() ? std::optional(open->reason) : std::nullopt;
}

void Coverage::apply(const ProbeEvent& event, Nanos time) {
  Group& group = groups_[event.group->id];
  if (!group.probes) {
    group.probes = event.group;
    group.is_attached = true;
    by_inode_[static_cast<uint32_t>(group.probes->inode)].push_back(&group);
    has_allocators_ = has_allocators_ || group.probes->marker.kind == MarkerKind::kAllocator;
    for (const Site& site : group.probes->sites) {
      sites_[site.id] = {&group, &site};
    }
  }
  if (event.kind == ProbeEvent::Kind::kLostHits) {
    group.gaps.push_back({event.since, time, MissReason::kRingFull});
  } else if (event.kind != ProbeEvent::Kind::kPlanned) {
    for (Group::Gap& gap : group.gaps) {
      gap.to = std::min(gap.to, time);
    }
    group.is_attached = event.kind == ProbeEvent::Kind::kUnblocked;
  }
  if (event.kind == ProbeEvent::Kind::kBlocked) {
    group.gaps.push_back({time, Nanos::max(), event.reason});
  } else if (event.kind == ProbeEvent::Kind::kRetired) {
    group.retired_at = time;
  }
}

std::span<Coverage::Group* const> Coverage::groups_in(uint64_t inode) const {
  const auto found = by_inode_.find(static_cast<uint32_t>(inode));
  return found != by_inode_.end() ? found->second : std::span<Group* const>();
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
    if (group.blocked() || process.attached.gap(group.probes->inode)) {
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
      EndedExec{process.exec.id, process.exec.tool, process.exec.start, time, process.attached});
  exec.files.reserve(process.exec_memory().mappings().size());
  for (const Mapping& mapping : process.exec_memory().mappings()) {
    const MappedFile& file = *mapping.file;
    exec.files.push_back(
        {file.inode.number, hash_of_name(file.path), file.version ? file.version->size : 0});
  }
  // A process that was already running may end before its mappings have been read. On Linux 6.1,
  // the mapping of a file that overlayfs has copied up also has another inode number than the file.
  const FileVersion& program = process.executable;
  if (process.exec_memory().find_file(program.inode.number) == nullptr) {
    exec.files.push_back({program.inode.number, hash_of_name(process.exec.path), program.size});
  }
}

void Coverage::add_findings(const EndedExec& exec, const Group& group, Findings& findings) {
  bool was_blocked = false;
  for (const Group::Gap& gap : group.gaps) {
    if (gap.from > exec.end || gap.to < exec.start) {
      continue;
    }
    was_blocked = true;
    const bool spoils_totals =
        gap.reason == MissReason::kOverBudget || gap.reason == MissReason::kRingFull;
    if (!spoils_totals || group.names.empty()) {
      findings.emplace(gap.reason, std::nullopt);
      continue;
    }
    for (const std::string& name : group.names) {
      findings.emplace(gap.reason, name);
    }
  }
  if (const auto reason = exec.attached.gap(group.probes->inode); reason && !was_blocked) {
    findings.emplace(*reason, std::nullopt);
  }
}

void Coverage::judge(const EndedExec& exec) {
  Findings findings;
  // Keyed by the marker's origin. The value is null once any file has the marker.
  std::map<std::string_view, const Marker*> unmatched;
  for (const MappedCode& file : exec.files) {
    for (const Group* group : groups_in(file.inode)) {
      const ProbeGroup& probes = *group->probes;
      // The inode number alone is ambiguous across file systems, so the name must match too. A hard
      // link has another name, so a matching size also counts.
      const bool is_its_file = file.name_hash == hash_of_name(probes.path) ||
                               (file.size != 0 && file.size == probes.contents.size);
      if (!is_its_file || probes.marker.kind == MarkerKind::kAllocator ||
          group->retired_at.value_or(Nanos::max()) < exec.start ||
          !probes.marker.applies_to(exec.tool)) {
        continue;
      }
      if (probes.is_unmatched) {
        unmatched.emplace(probes.marker.origin, &probes.marker);
      } else {
        unmatched[probes.marker.origin] = nullptr;
        add_findings(exec, *group, findings);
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
      const auto neighbours = by_inode_.find(static_cast<uint32_t>(group.probes->inode));
      std::erase(neighbours->second, &group);
      if (neighbours->second.empty()) {
        by_inode_.erase(neighbours);
      }
    }
    return is_over;
  });
}

}  // namespace phaseprof
