#include "probes/prober.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "files/contents.h"
#include "probes/call_cost.h"
#include "probes/focus.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

constexpr Nanos kFirstRetry = 100ms;
constexpr Nanos kLastRetry = 30s;
// A file found on sight may lie on a file system that the build is about to unmount.
constexpr Nanos kIdleTime = 30s;
constexpr Nanos kLongIdleTime = 1h;
constexpr Nanos kUselessIdleTime = 3s;
constexpr Nanos kSearchInterval = 1min;
constexpr size_t kMaxRememberedLooks = 4096;
constexpr size_t kMaxLibraries = 256;

std::string path_of_open_file(const Fd& file) {
  std::error_code failure;
  return std::filesystem::read_symlink(path_of(file.get()), failure);
}

bool is_named(const Marker& marker) {
  return marker.kind != MarkerKind::kHeader && marker.kind != MarkerKind::kAllocator;
}

}  // namespace

Prober::Prober(ProbeOptions options, const Programs& programs, std::shared_ptr<const Root> own_root,
               ProbeTable::Report report, Warn warn)
    : options_(std::move(options)),
      programs_(programs),
      own_root_(std::move(own_root)),
      warn_(std::move(warn)),
      table_(programs, options_.use_multi, std::move(report)) {
  pin_binaries();
  std::vector<Marker>& markers = options_.markers.markers;
  if (options_.header_markers) {
    markers.push_back({.kind = MarkerKind::kHeader,
                       .name = "phaseprof.h",
                       .is_optional = true,
                       .origin = "phaseprof.h"});
  }
  if (options_.allocations) {
    markers.push_back({.kind = MarkerKind::kAllocator,
                       .name = "allocations",
                       .is_optional = true,
                       .origin = "--allocs"});
  }
}

// Makes every binary that is given by path, or not at all, a canonical path.
void Prober::pin_binaries() {
  for (Marker& marker : options_.markers.markers) {
    if (marker.binary.empty() && marker.kind == MarkerKind::kSampled &&
        (marker.is_optional || options_.own_files.empty())) {
      continue;
    }
    if (marker.binary.empty() && options_.own_files.empty()) {
      throw Error(marker.origin + ": this target has no one executable",
                  "name it, as in BINARY:SYMBOL");
    }
    if (marker.binary.empty()) {
      marker.binary = path_of_open_file(open_file(options_.own_files.front(), O_PATH));
    } else if (marker.binary.find('/') != std::string::npos) {
      const std::string path = canonical_path(marker.binary);
      if (path.empty() && !marker.is_optional) {
        throw Error(fmt::format("{}: there is no file {}", marker.origin, printable(marker.binary)),
                    "for one that the build will make, give only its base name");
      }
      marker.binary = path.empty()
                          ? std::filesystem::absolute(marker.binary).lexically_normal().string()
                          : path;
    }
  }
}

void Prober::search_for_tools() {
  last_search_ = now();
  for (const Preset& preset : options_.markers.presets) {
    for (const std::string& path : find_preset_tools(preset, options_.places)) {
      consider_path(path, options_.allocations);
    }
  }
}

void Prober::plan_known_files() {
  for (const std::string& path : options_.own_files) {
    consider_path(path, true);
  }
  search_for_tools();
  for (const Marker& marker : options_.markers.markers) {
    if (marker.binary.starts_with('/')) {
      consider_path(marker.binary, options_.allocations);
    } else if (!marker.binary.empty() && marker.preset.empty() && !found_.contains(&marker)) {
      for (const std::string& path : find_programs(marker.binary, options_.places)) {
        consider_path(path, options_.allocations);
      }
    }
    if (marker.binary.starts_with('/') && !found_.contains(&marker) && !marker.is_optional) {
      throw Error(fmt::format("{}: {} is not a 64-bit x86 program or library", marker.origin,
                              printable(marker.binary)),
                  "name the binary that holds the function, as in BINARY:SYMBOL");
    }
  }
}

void Prober::consider_path(const std::string& path, bool with_all_libraries) {
  consider(open_if_regular(open_file(path, O_PATH)), *own_root_, with_all_libraries, std::nullopt);
}

bool Prober::sight(Fd file, const std::shared_ptr<const Root>& root, uint32_t uid) {
  return consider(std::move(file), root ? *root : *own_root_, options_.allocations, uid);
}

std::vector<const Marker*> Prober::markers_for(const std::string& path,
                                               const Description& description) const {
  std::vector<const Marker*> markers;
  for (const Marker& marker : options_.markers.markers) {
    const bool is_wanted = marker.kind == MarkerKind::kHeader
                               ? !description.header_sites.empty()
                               : !is_named(marker) || is_meant_for(marker, path);
    // A preset's sampled phases are matched by name in the recording, and need no checking.
    const bool needs_file = marker.kind != MarkerKind::kSampled || marker.preset.empty();
    if (is_wanted && needs_file && description.is_64_bit &&
        (description.is_go || !marker.is_for_go_only)) {
      markers.push_back(&marker);
    }
  }
  return markers;
}

// Returns what the file needs of the libraries that are worth a look.
const Description& Prober::look_at(const FilePtr& file, bool with_all_libraries) {
  if (looked_at_.size() >= kMaxRememberedLooks) {
    looked_at_.clear();
  }
  const std::pair identity(file->status.st_dev, file->status.st_ino);
  const auto [entry, is_new] = looked_at_.try_emplace(
      {identity.first, identity.second, to_nanos(file->status.st_ctim).count()});
  Look& look = entry->second;
  if (is_new) {
    look.description = parser_.describe(file->contents.get()).value_or(Description());
    std::erase_if(look.description.needed_libraries, [&](const std::string& library) {
      const auto is_for_it = [&library](const Marker& marker) {
        return !marker.is_for_go_only && is_meant_for(marker, library);
      };
      return !with_all_libraries && std::ranges::none_of(options_.markers.markers, is_for_it);
    });
  }
  if (const auto known = known_.find(identity); known != known_.end()) {
    known->second.file->last_used = now();
    known->second.file->user = file->user ? known->second.file->user : std::nullopt;
    known->second.next_try = {};
  } else if (!look.has_nothing_to_probe) {
    look.has_nothing_to_probe = !plan(file, look.description);
    if (!look.has_nothing_to_probe) {
      known_[identity] = {file, now() + kFirstRetry, kFirstRetry};
    }
  }
  return look.description;
}

bool Prober::consider(Fd contents, const Root& root, bool with_all_libraries,
                      std::optional<uint32_t> user) {
  std::vector<Fd> pending;
  std::set<std::pair<dev_t, ino_t>> seen;
  pending.push_back(std::move(contents));
  bool will_stay = true;
  for (size_t at = 0; at < pending.size() && at < kMaxLibraries; ++at) {
    const auto file = std::make_shared<ProbedFile>(ProbedFile{std::move(pending[at])});
    file->status = status_of(file->contents);
    if (file->status.st_nlink == 0 ||
        !seen.emplace(file->status.st_dev, file->status.st_ino).second) {
      continue;
    }
    file->path = path_of_open_file(file->contents);
    file->last_used = now();
    file->user = user;
    const Description& description = look_at(file, with_all_libraries);
    if (const auto known = known_.find({file->status.st_dev, file->status.st_ino});
        known != known_.end() && idle_limit(*known->second.file, file->status) < kIdleTime) {
      will_stay = false;
    }
    for (const std::string& library : description.needed_libraries) {
      for (const std::string& path :
           library_candidates(library, file->path, description, options_.places)) {
        if (Fd found = open_in_root(root, std::filesystem::absolute(path))) {
          pending.push_back(std::move(found));
          break;
        }
      }
    }
  }
  return will_stay;
}

void Prober::complain(const Marker& marker, const std::string& problem) {
  const std::string text =
      (marker.preset.empty() ? marker.origin : "preset " + marker.preset) + ": " + problem;
  if (is_starting_ && !marker.is_optional) {
    throw Error(text);
  }
  warn_(text);
}

GroupPtr Prober::make_group(const ProbedFile& file, FilePlan::Entry entry) {
  ProbeGroup group{next_id(last_group_), *entry.marker, file.path, file.status.st_ino,
                   std::move(entry.sites)};
  group.is_unmatched = group.sites.empty() && entry.problem.empty();
  for (Site& site : group.sites) {
    site.id = next_id(last_site_);
  }
  if (!options_.focus.empty()) {
    set_focus(options_.focus, group);
  }
  return std::make_shared<const ProbeGroup>(std::move(group));
}

std::optional<Nanos> Prober::call_cost() {
  return measure_call_cost(parser_, table_, [this](const ProbedFile& file, FilePlan::Entry entry) {
    return make_group(file, std::move(entry));
  });
}

bool Prober::has_room(const ProbedFile& file, size_t sites) {
  size_t own_files = 1;
  size_t own_sites = sites;
  for (const auto& [identity, known] : known_) {
    if (known.file.get() != &file && known.file->planned_sites > 0) {
      sites += known.file->planned_sites;
      own_files += known.file->user == file.user ? 1 : 0;
      own_sites += known.file->user == file.user ? known.file->planned_sites : 0;
    }
  }
  const size_t shares = file.user ? kSharesPerUser : 1;
  return sites <= kMaxSites && own_sites <= kMaxSites / shares && own_files <= kMaxFiles / shares;
}

// Returns whether the file has anything to probe.
bool Prober::plan(const FilePtr& file, const Description& first_look) {
  const std::vector<const Marker*> markers = markers_for(file->path, first_look);
  if (markers.empty()) {
    return false;
  }
  ProbeTable::Planned planned{file};
  if (!table_.lease(file)) {
    planned.obstacle = MissReason::kNoLease;
  }
  const std::string lease_problem = errno_text(errno);
  // Only what is read under the lease is known to be true of the file that gets probed.
  const int descriptor = file->contents.get();
  const Description description = parser_.describe(descriptor).value_or(Description());
  size_t sites = 0;
  for (FilePlan::Entry& entry :
       plan_file(parser_, descriptor, file->path, description, markers).entries) {
    const Marker& marker = *entry.marker;
    std::set<std::string>& names = found_[&marker];
    for (const FunctionSymbol& function : entry.functions) {
      names.insert(function.name);
    }
    sites += entry.sites.size();
    if (entry.is_one_of_many) {
      warn_(marker.origin + ": " + entry.problem);
      continue;
    }
    if (!entry.problem.empty()) {
      complain(marker, entry.problem);
    } else if (entry.sites.empty()) {
      if (marker.preset.empty() || !options_.keeps_searching) {
        continue;
      }
    } else if (planned.obstacle == MissReason::kNoLease) {
      complain(marker, fmt::format("cannot take a lease on {}: {}; close whatever is writing it, "
                                   "or copy it to a local disk",
                                   printable(file->path), lease_problem));
    } else if (!planned.obstacle && !has_room(*file, sites)) {
      planned.obstacle = MissReason::kProbeLimit;
      complain(marker,
               fmt::format("{} would take more probes than are left for it; use fewer markers",
                           printable(file->path)));
    }
    planned.groups.push_back(make_group(*file, std::move(entry)));
    if (too_hot_.contains({marker.origin, file->path})) {
      planned.too_hot.insert(planned.groups.back()->id);
    }
  }
  if (planned.groups.empty()) {
    table_.release({file}, std::nullopt);
    return false;
  }
  file->planned_sites = planned.obstacle ? 0 : sites;
  planned_.push_back(std::move(planned));
  return true;
}

void Prober::attach_planned() {
  const std::vector<ProbeTable::Planned> plans = std::exchange(planned_, {});
  const Uprobes::Failures failures = table_.attach(plans);
  for (const ProbeTable::Planned& planned : plans) {
    for (const GroupPtr& group : planned.groups) {
      if (const auto failure = failures.find(group->id); failure != failures.end()) {
        complain(
            group->marker,
            fmt::format(
                "the kernel refused to probe {}: {}; mark another function, or use a sampled phase",
                printable(group->path), failure->second));
      }
    }
  }
  is_starting_ = false;
}

void Prober::enforce_budgets() {
  const pp_counters counters = programs_.counters();
  const pp_counters before = std::exchange(last_counters_, counters);
  const Nanos time = now();
  const Nanos since = std::exchange(last_tended_, time);
  // While all markers together stay within the budget, none need be looked at.
  const double allowed = static_cast<double>(options_.hits_per_second) * to_seconds(time - since);
  if (static_cast<double>(counters.marker_hits - before.marker_hits) <= allowed &&
      counters.markers_lost == before.markers_lost) {
    return;
  }
  const Nanos elapsed = time - std::exchange(last_audit_, time);
  table_.audit(since, [&](const ProbeGroup& group, uint64_t hits) {
    if (budgets_.try_emplace(group.id, options_.hits_per_second)
            .first->second.spend(hits, elapsed)) {
      return false;
    }
    too_hot_.emplace(group.marker.origin, group.path);
    warn_(fmt::format(
        "'{}' in {} fired more than {} times a second and was detached, so its totals are unknown; "
        "use --sampled-phase, or raise --marker-budget",
        group.marker.name, printable(group.path), options_.hits_per_second));
    return true;
  });
}

Nanos Prober::idle_limit(const ProbedFile& file, const struct stat& status) {
  if (status.st_nlink == 0 || (file.user && file.planned_sites == 0)) {
    return kUselessIdleTime;
  }
  if (!file.user) {
    return Nanos::max();
  }
  // Nobody unmounts the root, so a file there may stay while its user has room for more.
  const bool is_harmless = status.st_dev == status_of(own_root_->directory).st_dev;
  const bool is_crowded = !has_room({.user = file.user}, kMaxSites / kSharesPerUser / 2);
  return is_harmless && !is_crowded ? kLongIdleTime : kIdleTime;
}

void Prober::release_idle() {
  last_idle_check_ = now();
  std::erase_if(known_, [this](const auto& entry) {
    const FilePtr& file = entry.second.file;
    const Nanos idle = last_idle_check_ - file->last_used;
    const bool is_over =
        idle > kUselessIdleTime && idle > idle_limit(*file, status_of(file->contents));
    if (is_over) {
      table_.release({file}, std::nullopt);
    }
    return is_over;
  });
}

void Prober::retry_leases() {
  for (auto at = known_.begin(); at != known_.end();) {
    Known& known = at->second;
    const FilePtr file = known.file;
    if (table_.is_leased(*file)) {
      known.retry_interval = kFirstRetry;
      known.next_try = now() + kFirstRetry;
    } else if (now() >= known.next_try) {
      known.retry_interval = std::min(known.retry_interval * 2, kLastRetry);
      known.next_try = now() + known.retry_interval;
      file->status = status_of(file->contents);
      if (table_.lease(file) &&
          !plan(file, parser_.describe(file->contents.get()).value_or(Description()))) {
        table_.release({file}, std::nullopt);
        at = known_.erase(at);
        continue;
      }
    }
    ++at;
  }
}

void Prober::tend() {
  enforce_budgets();
  if (now() - last_idle_check_ > kUselessIdleTime) {
    release_idle();
  }
  retry_leases();
  if (options_.keeps_searching && now() - last_search_ > kSearchInterval) {
    search_for_tools();
  }
  attach_planned();
}

void Prober::finish() {
  enforce_budgets();
  std::vector<FilePtr> files;
  files.reserve(known_.size());
  for (const auto& [identity, known] : known_) {
    files.push_back(known.file);
  }
  table_.release(files, std::nullopt);
  for (const Marker& marker : options_.markers.markers) {
    if (!found_.contains(&marker) && !marker.is_optional && !marker.binary.empty()) {
      warn_(fmt::format("{}: no file named {} was seen to run; check the name, or give its path",
                        marker.origin, printable(marker.binary)));
    }
  }
}

std::vector<SampledPhaseRow> Prober::sampled_phases() const {
  std::vector<SampledPhaseRow> rows;
  for (const Marker& marker : options_.markers.markers) {
    if (marker.kind != MarkerKind::kSampled) {
      continue;
    }
    std::set<std::string> functions =
        found_.contains(&marker) ? found_.at(&marker) : std::set<std::string>();
    if (functions.empty()) {
      functions.insert(marker.symbols.begin(), marker.symbols.end());
    }
    for (const std::string& tool :
         marker.tools.empty() ? std::vector<std::string>{"*"} : marker.tools) {
      for (const std::string& function : functions) {
        rows.push_back({tool, function, marker.name,
                        marker.category.empty() ? std::string(kOtherCategory) : marker.category});
      }
    }
  }
  return rows;
}

}  // namespace phaseprof
