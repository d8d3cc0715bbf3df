#include "probes/probed_files.h"

#include <fmt/format.h>

namespace phaseprof {
namespace {

using Kind = GateMessage::Kind;

size_t count_sites(const std::vector<GroupPtr>& groups) {
  size_t count = 0;
  for (const GroupPtr& group : groups) {
    count += group->sites.size();
  }
  return count;
}

GatePlan plan_of(const ProbedFile& file, const PlacedSites& sites) {
  GatePlan plan{FileStamp::of(file.identity.status), file.is_on_overlay, sites.batches()};
  std::set<std::string> tools;
  for (const GroupPtr& group : file.groups) {
    if (!group->sites.empty() && group->marker.tools.empty()) {
      return plan;
    }
    tools.insert(group->marker.tools.begin(), group->marker.tools.end());
  }
  plan.tools = {tools.begin(), tools.end()};
  plan.is_shared_library = std::ranges::all_of(file.groups, [](const GroupPtr& group) {
    return group->sites.empty() || group->marker.is_in_shared_library;
  });
  return plan;
}

}  // namespace

ProbedFiles::ProbedFiles(const Programs& programs, GateClient& gate, uint64_t hits_per_second,
                         Report report, Warn warn)
    : programs_(programs),
      gate_(gate),
      report_(std::move(report)),
      warn_(std::move(warn)),
      budgets_(hits_per_second) {}

ProbedFile* ProbedFiles::find(const FileKey& key) {
  const auto found = files_.find(key);
  return found == files_.end() ? nullptr : &found->second;
}

bool ProbedFiles::has_inode(uint64_t number) const {
  return std::ranges::any_of(files_, [number](const auto& entry) {
    return !entry.second.obstacle && is_same_inode(entry.first.second, number);
  });
}

std::vector<std::string> ProbedFiles::unarmed_paths() const {
  std::vector<std::string> paths;
  for (const auto& [key, file] : files_) {
    if (!file.is_armed && !file.obstacle) {
      paths.push_back(file.path);
    }
  }
  return paths;
}

size_t ProbedFiles::sites() const {
  size_t count = 0;
  for (const auto& [key, file] : files_) {
    count += file.is_armed ? file.sites->size() : 0;
  }
  return count;
}

ProbedFile& ProbedFiles::add(ProbedFile file) {
  const FileKey key = file.key();
  remove(key);
  file.number = ++last_number_;
  for (const GroupPtr& group : file.groups) {
    report_({ProbeEvent::Kind::kPlanned, group});
  }
  return files_[key] = std::move(file);
}

void ProbedFiles::remove(const FileKey& key) {
  ProbedFile* file = find(key);
  if (file == nullptr) {
    return;
  }
  if (file->is_armed) {
    gate_.ask({Kind::kForget, {FileStamp::of(file->identity.status)}});
    audit(*file, last_check_, {});
  }
  for (const GroupPtr& group : file->groups) {
    report_({ProbeEvent::Kind::kRetired, group});
  }
  files_.erase(key);
}

void ProbedFiles::remove_unneeded_since(Nanos time) {
  for (auto next = files_.begin(); next != files_.end();) {
    // A file without probes is remembered only for the sake of the runs that are under way.
    const auto& [key, file] = *next++;
    if (file.needed_until < (file.obstacle && file.user ? now() - std::chrono::minutes(5) : time)) {
      remove(FileKey(key));
    }
  }
  if (budgets_.forget_rested(now())) {
    for (auto& [key, file] : files_) {
      replace_sites(file);
    }
  }
}

bool ProbedFiles::make_room(const ProbedFile& file) {
  const size_t shares = file.user ? kSharesPerUser : 1;
  while (true) {
    size_t all_sites = count_sites(file.groups);
    size_t all_files = 1;
    size_t own_sites = all_sites;
    size_t own_files = 1;
    const ProbedFile* idlest = nullptr;
    const ProbedFile* own_idlest = nullptr;
    const auto keep_if_idler = [](const ProbedFile*& kept, const ProbedFile& other) {
      kept = other.user && other.needed_until < (kept != nullptr ? kept->needed_until : now())
                 ? &other
                 : kept;
    };
    for (const auto& [key, other] : files_) {
      if (&other == &file || other.obstacle) {
        continue;
      }
      all_sites += count_sites(other.groups);
      ++all_files;
      keep_if_idler(idlest, other);
      if (other.user == file.user) {
        own_sites += count_sites(other.groups);
        ++own_files;
        keep_if_idler(own_idlest, other);
      }
    }
    const bool is_over_share = own_sites > kMaxSites / shares || own_files > kMaxFiles / shares;
    if (!is_over_share && all_sites <= kMaxSites && all_files <= kMaxFiles) {
      return true;
    }
    const ProbedFile* victim = is_over_share ? own_idlest : idlest;
    if (victim == nullptr || count_sites(file.groups) > kMaxSites / shares) {
      return false;
    }
    remove(victim->key());
  }
}

std::optional<MissReason> ProbedFiles::why_blocked(const ProbedFile& file,
                                                   const ProbeGroup& group) const {
  if (group.sites.empty()) {
    return MissReason::kRefused;
  }
  return budgets_.is_over(group) ? MissReason::kOverBudget : file.obstacle;
}

// Returns the groups that are to be probed.
std::vector<GroupPtr> ProbedFiles::update_blocked(ProbedFile& file) {
  std::vector<GroupPtr> probed;
  for (const GroupPtr& group : file.groups) {
    const std::optional<MissReason> reason = why_blocked(file, *group);
    const auto known = file.blocked.find(group->id);
    if (reason && (known == file.blocked.end() || known->second != *reason)) {
      file.blocked[group->id] = *reason;
      report_({ProbeEvent::Kind::kBlocked, group, {}, *reason});
    } else if (!reason && known != file.blocked.end()) {
      file.blocked.erase(known);
      report_({ProbeEvent::Kind::kUnblocked, group});
    }
    if (!reason) {
      probed.push_back(group);
    }
  }
  return probed;
}

std::string ProbedFiles::arm(ProbedFile& file, const Fd& contents) {
  std::string problem;
  if (!file.obstacle && count_sites(file.groups) > 0) {
    if (!file.sites) {
      file.sites = std::make_unique<PlacedSites>(programs_.site_map(), file.number,
                                                 update_blocked(file), last_cookie_);
    }
    problem = gate_.ask({Kind::kArm, plan_of(file, *file.sites)}, std::array{contents.get()});
    file.is_armed = problem.empty();
  }
  if (!problem.empty()) {
    file.obstacle = MissReason::kNoGate;
    file.sites.reset();
  }
  update_blocked(file);
  return problem;
}

void ProbedFiles::disarm_all() {
  for (auto& [key, file] : files_) {
    file.is_armed = false;
  }
}

// The old sites stay in the map until every process has changed over to the new ones.
void ProbedFiles::replace_sites(ProbedFile& file) {
  const std::vector<GroupPtr> groups = update_blocked(file);
  if (!file.sites || count_sites(groups) == file.sites->size()) {
    return;
  }
  auto sites =
      std::make_unique<PlacedSites>(programs_.site_map(), file.number, groups, last_cookie_);
  if (file.is_armed) {
    gate_.ask({Kind::kReplace, plan_of(file, *sites)});
  }
  audit(file, last_check_, {});
  file.sites = std::move(sites);
}

void ProbedFiles::retire(const std::set<GroupId>& groups) {
  for (auto& [key, file] : files_) {
    const size_t retired = std::erase_if(file.groups, [&](const GroupPtr& group) {
      if (groups.contains(group->id)) {
        report_({ProbeEvent::Kind::kRetired, group});
      }
      return groups.contains(group->id);
    });
    if (retired > 0) {
      replace_sites(file);
    }
  }
}

// Reports the hits lost since `since`. If `elapsed` is not zero, it also charges the hits to the
// markers' budgets, and returns whether any marker went over.
bool ProbedFiles::audit(ProbedFile& file, Nanos since, Nanos elapsed) {
  bool is_any_over = false;
  std::map<GroupId, PlacedSites::Counts> counts = file.sites->take_counts();
  for (const GroupPtr& group : file.groups) {
    if (counts[group->id].lost > 0) {
      report_({ProbeEvent::Kind::kLostHits, group, since});
    }
    // A call tree has throttling in place of a budget, and allocators are known to be hot.
    const MarkerKind kind = group->marker.kind;
    if (elapsed > Nanos() && kind != MarkerKind::kCalls && kind != MarkerKind::kAllocator &&
        budgets_.spend(*group, counts[group->id].hits, elapsed, now())) {
      is_any_over = true;
      warn_(
          fmt::format("'{}' in {} fired more than {} times a second and was detached, so its "
                      "totals are unknown; "
                      "use --sampled-phase, or raise --marker-budget",
                      group->marker.name, printable(group->path), budgets_.hits_per_second()));
    }
  }
  return is_any_over;
}

void ProbedFiles::enforce_budgets() {
  const pp_counters counters = programs_.counters();
  const pp_counters before = std::exchange(last_counters_, counters);
  const Nanos time = now();
  const Nanos since = std::exchange(last_check_, time);
  // While all markers together stay within the budget, none need be looked at.
  const double allowed = static_cast<double>(budgets_.hits_per_second()) * to_seconds(time - since);
  if (static_cast<double>(counters.marker_hits - before.marker_hits) <= allowed &&
      counters.markers_lost == before.markers_lost) {
    return;
  }
  const Nanos elapsed = time - std::exchange(last_audit_, time);
  bool is_any_over = false;
  for (auto& [key, file] : files_) {
    is_any_over = (file.sites && audit(file, since, elapsed)) || is_any_over;
  }
  // The same path may be several files, in several containers.
  for (auto& [key, file] : files_) {
    if (is_any_over) {
      replace_sites(file);
    }
  }
}

}  // namespace phaseprof
