#include "probes/prober.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <filesystem>
#include <thread>

#include "base/error.h"
#include "base/text.h"
#include "files/contents.h"
#include "probes/call_cost.h"
#include "probes/file_systems.h"
#include "probes/focus.h"
#include "sandbox/answer_cache.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

constexpr Nanos kSearchInterval = 1min;
// Once the toolchains are known, new files are rare, and the sandbox holds about 8 MB.
constexpr Nanos kSandboxIdleTime = 30s;
constexpr Nanos kForgettingTime = 1h;
// File times come from a clock that moves only with the kernel's tick.
constexpr Nanos kFileTimeStep = 20ms;
constexpr size_t kMaxRemembered = 4096;
constexpr size_t kMaxLibraries = 256;

std::string own_executable(const ProbeOptions& options) {
  return options.own_files.empty() ? ""
                                   : name_of(open_file(options.own_files.front(), O_PATH).get());
}

// The gate reports every writer of a file that it guards. So a new change time alone means only a
// new link or new permissions. The generation shows that the inode has not been reused.
bool is_as_planned(const ProbedFile& file, const FileIdentity& present) {
  const FileStamp planned = FileStamp::of(file.identity.status);
  const FileStamp stamp = FileStamp::of(present.status);
  return planned == stamp ||
         (file.is_armed && present.generation && present.generation == file.identity.generation &&
          planned.is_unwritten_in(stamp));
}

}  // namespace

Prober::Prober(ProbeOptions options, const Programs& programs, std::shared_ptr<const Root> own_root,
               ProbedFiles::Report report, Warn warn)
    : options_(std::move(options)),
      programs_(programs),
      own_root_(std::move(own_root)),
      report_(std::move(report)),
      warn_(std::move(warn)),
      catalog_(options_.markers, {options_.header_markers, options_.allocations},
               own_executable(options_)),
      compilers_(programs, compiler_code_),
      gate_(programs),
      files_(programs, gate_, options_.hits_per_second, report_, warn_) {}

void Prober::search() {
  last_search_ = now();
  for (const Preset& preset : catalog_.presets()) {
    for (const std::string& path : find_preset_tools(preset, options_.places)) {
      consider_path(path, options_.allocations);
    }
  }
  for (const Marker& marker : catalog_.markers()) {
    if (marker.binary.starts_with('/')) {
      consider_path(marker.binary, options_.allocations);
    } else if (!marker.binary.empty() && marker.preset.empty() &&
               !(is_starting_ && catalog_.was_found(marker))) {
      for (const std::string& path : find_programs(marker.binary, options_.places)) {
        consider_path(path, options_.allocations);
      }
    }
  }
}

void Prober::plan_known_files() {
  AnswerCache cache(AnswerCache::usual_directory());
  sandbox_.use_cache(&cache);
  const absl::Cleanup stop_caching = [this] { sandbox_.use_cache(nullptr); };
  for (const std::string& path : options_.own_files) {
    consider_path(path, true);
  }
  search();
  cache.save();
  for (const Marker& marker : catalog_.markers()) {
    if (marker.binary.starts_with('/') && !catalog_.was_found(marker) && !marker.is_optional) {
      throw Error(fmt::format("{}: {} is not a 64-bit program or library for this machine",
                              marker.origin, printable(marker.binary)),
                  "name the binary that holds the function, as in BINARY:SYMBOL");
    }
  }
  is_starting_ = false;
}

void Prober::consider_path(const std::string& path, bool with_all_libraries) {
  StallGuard& guard = *own_root_->guard;
  // Only links in /proc lead to another process's files, and try_open_in_root() does not follow
  // them.
  std::optional<Fd> file = path.starts_with("/proc/") && !guard.confinement()
                               ? try_open_regular(guard, open_file(path, O_PATH), path)
                               : try_open_in_root(*own_root_, std::filesystem::absolute(path));
  consider(std::move(file).value_or(Fd()), *own_root_, with_all_libraries, std::nullopt);
}

void Prober::sight(Fd file, const std::shared_ptr<const Root>& root, uint32_t uid) {
  consider(std::move(file), root ? *root : *own_root_, options_.allocations, uid);
}

// The group has no sites. It is there so that the run is counted as one whose phases were missed.
void Prober::sight_lost(const std::string& path, uint64_t inode) {
  for (const Marker* marker : catalog_.markers_named_for(path)) {
    const auto group =
        std::make_shared<const ProbeGroup>(ProbeGroup{next_id(last_group_), *marker, path, inode});
    report_({ProbeEvent::Kind::kPlanned, group});
    report_({ProbeEvent::Kind::kRetired, group});
  }
}

// Looks at a file, and at those of its libraries that might have something to probe.
void Prober::consider(Fd contents, const Root& root, bool with_all_libraries,
                      std::optional<uint32_t> user) {
  std::vector<Fd> pending;
  std::set<FileKey> seen;
  std::optional<SharingTool> tool;
  pending.push_back(std::move(contents));
  for (size_t at = 0; at < pending.size() && at < kMaxLibraries; ++at) {
    const FileIdentity identity = try_identify(pending[at]).value_or(FileIdentity());
    if (identity.status.st_ino == 0 || !seen.insert(FileStamp::of(identity.status).key()).second) {
      continue;
    }
    std::string path = name_of(pending[at].get());
    constexpr std::string_view kDeleted = " (deleted)";
    if (identity.status.st_nlink == 0 && path.ends_with(kDeleted)) {
      path.resize(path.size() - kDeleted.size());
    }
    if (at == 0 && catalog_.shares_libraries(path)) {
      const bool is_local = file_system_of(pending[at]) != FileSystem::kOther;
      tool = {is_local ? open_file(path_of(pending[at].get()), O_PATH) : Fd()};
    } else if (tool) {
      tool->libraries.insert(FileStamp::of(identity.status).key());
    }
    const Description& description =
        look_at({std::move(pending[at]), identity, path, user}, with_all_libraries);
    for (const std::string& library : description.needed_libraries) {
      for (const std::string& each :
           library_candidates(library, path, description, options_.places)) {
        if (Fd found = open_in_root(root, std::filesystem::absolute(each))) {
          pending.push_back(std::move(found));
          break;
        }
      }
    }
  }
  if (tool) {
    unannounced_.push_back(std::move(*tool));
  }
}

bool Prober::may_be_compiler(std::string_view path) const {
  return (options_.causes && CompilerRegistry::is_candidate(path)) ||
         CompilerRegistry::is_runtime_candidate(path);
}

const Description& Prober::look_at(Candidate candidate, bool with_all_libraries) {
  // This comes first, as a compiler that is already running has no causes until it is done.
  if (may_be_compiler(candidate.path)) {
    compilers_.recognize(sandbox_, candidate.contents.get(), candidate.identity.status);
    if (!is_starting_) {
      compilers_.publish();
    }
  }
  if (looks_.size() >= kMaxRemembered) {
    looks_.clear();
  }
  const FileStamp stamp = FileStamp::of(candidate.identity.status);
  const auto [entry, is_new] = looks_.try_emplace({stamp.device, stamp.inode, stamp.change_time});
  Look& look = entry->second;
  if (is_new) {
    look.description = sandbox_.describe(candidate.contents.get()).value_or(Description());
    std::erase_if(look.description.needed_libraries, [&](const std::string& library) {
      return !with_all_libraries && !catalog_.is_library_marked(library) &&
             !may_be_compiler(library);
    });
  }
  if (!look.has_nothing_to_probe && !refresh(candidate)) {
    look.has_nothing_to_probe = !plan(std::move(candidate), look.description);
  }
  return look.description;
}

// Returns false if this version of the file has no plan.
bool Prober::refresh(Candidate& candidate) {
  ProbedFile* file = files_.find(FileStamp::of(candidate.identity.status).key());
  if (file == nullptr || !is_as_planned(*file, candidate.identity)) {
    return false;
  }
  file->identity = candidate.identity;
  file->needed_until = now() + kIdleTime;
  file->user = candidate.user ? file->user : std::nullopt;
  if (file->obstacle == MissReason::kProbeLimit) {
    claim_room(*file, false);
  }
  // It is armed again even if it was, as its guard is lost if its file system is mounted anew.
  unarmed_[file->key()] = std::move(candidate.contents);
  return true;
}

void Prober::complain(const Marker& marker, const std::string& problem) {
  const std::string text =
      (marker.preset.empty() ? marker.origin : "preset " + marker.preset) + ": " + problem;
  if (is_starting_ && !marker.is_optional) {
    throw Error(text);
  }
  warn_(text);
}

std::vector<GroupPtr> Prober::make_groups(const Candidate& candidate, FilePlan plan) {
  const ContentStamp contents = try_stamp_of(candidate.contents).value_or(ContentStamp());
  std::vector<GroupPtr> groups;
  for (FilePlan::Entry& entry : plan.entries) {
    const Marker& marker = *entry.marker;
    catalog_.note_found(marker, entry.functions);
    const bool is_unmatched = entry.sites.empty() && entry.problem.empty();
    if (entry.is_one_of_many) {
      warn_(marker.origin + ": " + entry.problem);
      continue;
    }
    if (!entry.problem.empty()) {
      complain(marker, entry.problem);
    }
    // The service counts the runs of a tool that lacks a preset's function.
    if (is_unmatched && (marker.preset.empty() || !options_.keeps_searching)) {
      continue;
    }
    ProbeGroup group{
        next_id(last_group_),   marker,       candidate.path, candidate.identity.status.st_ino,
        std::move(entry.sites), is_unmatched, contents};
    for (Site& site : group.sites) {
      site.id = next_id(last_site_);
    }
    if (!options_.focus.empty()) {
      set_focus(options_.focus, group);
    }
    groups.push_back(std::make_shared<const ProbeGroup>(std::move(group)));
  }
  return groups;
}

void Prober::claim_room(ProbedFile& file, bool is_news) {
  file.obstacle = files_.make_room(file) ? std::nullopt : std::optional(MissReason::kProbeLimit);
  if (file.obstacle && is_news) {
    const auto is_optional = [](const GroupPtr& group) { return group->marker.is_optional; };
    complain((*std::ranges::min_element(file.groups, {}, is_optional))->marker,
             fmt::format("{} would take more probes than are left for it; use fewer markers",
                         printable(file.path)));
  }
}

// Returns whether the file has anything to probe.
bool Prober::plan(Candidate candidate, const Description& description) {
  const FileStamp stamp = FileStamp::of(candidate.identity.status);
  const ProbedFile* earlier = files_.find(stamp.key());
  const std::optional<uint32_t> user = earlier != nullptr ? earlier->user : candidate.user;
  files_.remove(stamp.key());
  if (catalog_.markers_for(candidate.path, description).empty()) {
    return false;
  }
  // The gate compares the file's times with `stamp` to prove that it is unchanged since it was
  // read. That works only if any later write gets a later time, so wait for the file clock to tick.
  const Nanos age = now(CLOCK_REALTIME) - Nanos(stamp.change_time);
  std::this_thread::sleep_for(std::clamp<Nanos>(kFileTimeStep - age, {}, kFileTimeStep));
  const int descriptor = candidate.contents.get();
  const Description settled = sandbox_.describe(descriptor).value_or(Description());
  std::vector<GroupPtr> groups =
      make_groups(candidate, plan_file(sandbox_, descriptor, candidate.path, settled,
                                       catalog_.markers_for(candidate.path, settled)));
  if (groups.empty()) {
    return sandbox_.was_blocked();
  }
  const FileSystem system = file_system_of(candidate.contents);
  ProbedFile& file = files_.add({candidate.identity,
                                 candidate.path,
                                 std::move(groups),
                                 system == FileSystem::kOverlay,
                                 user,
                                 {},
                                 now() + kIdleTime});
  if (system == FileSystem::kOther) {
    file.obstacle = MissReason::kNoGate;
    warn_once(
        fmt::format("{} is not on a local file system, so its phases are estimated from "
                    "samples; copy it to a local disk for exact ones",
                    printable(file.path)));
  } else {
    claim_room(file, true);
  }
  unarmed_[stamp.key()] = std::move(candidate.contents);
  return true;
}

void Prober::warn_once(const std::string& text) {
  if (warned_.size() >= kMaxRemembered) {
    warned_.clear();
  }
  if (warned_.insert(text).second) {
    warn_(text);
  }
}

bool Prober::arm_planned() {
  compilers_.publish();
  bool is_any_new = false;
  for (const auto& [key, contents] : std::exchange(unarmed_, {})) {
    ProbedFile* file = files_.find(key);
    if (file == nullptr) {
      continue;
    }
    const bool was_armed = file->is_armed;
    if (const std::string problem = files_.arm(*file, contents); !problem.empty()) {
      warn_once("phases are estimated from samples, as probes cannot be placed: " + problem);
    }
    is_any_new = is_any_new || (file->is_armed && !was_armed);
  }
  announce_sharing_tools();
  return is_any_new;
}

void Prober::announce_sharing_tools() {
  for (const SharingTool& tool : std::exchange(unannounced_, {})) {
    const int program = tool.program.get();
    for (const FileKey& library : tool.libraries) {
      if (const ProbedFile* file = files_.find(library); file != nullptr && file->is_armed) {
        gate_.ask({GateMessage::Kind::kAddTool, {FileStamp::of(file->identity.status)}},
                  std::span(&program, tool.program ? 1 : 0));
      }
    }
  }
}

void Prober::attach_running(int pid) {
  StallGuard& guard = *own_root_->guard;
  std::set<uint64_t> tried;
  for (const MapEvent& mapping : parse_maps(try_read_proc(guard, pid, "maps").value_or(""))) {
    if (!files_.has_inode(mapping.inode.number) || !tried.insert(mapping.inode.number).second) {
      continue;
    }
    const Fd contents = try_open_mapped(guard, pid, mapping.start, mapping.end).value_or(Fd());
    const FileIdentity identity = try_identify(contents).value_or(FileIdentity());
    ProbedFile* file = files_.find(FileStamp::of(identity.status).key());
    if (file != nullptr && !file->is_armed && is_as_planned(*file, identity)) {
      files_.arm(*file, contents);
    }
    if (file != nullptr && file->is_armed) {
      gate_.ask({.kind = GateMessage::Kind::kAttach, .pid = pid}, std::array{contents.get()});
    }
  }
}

void Prober::attach_all_running() {
  for (const int pid : files_.is_empty() ? std::set<int>() : programs_.pids()) {
    attach_running(pid);
  }
}

void Prober::hear_news() {
  for (GateMessage& news : gate_.take_news()) {
    if (news.kind == GateMessage::Kind::kRefused) {
      if (const ProbedFile* file = files_.find(news.plan.stamp.key())) {
        warn_once(
            fmt::format("the kernel refused to probe {}: {}; its phases are estimated from "
                        "samples",
                        printable(file->path), news.problem));
      }
    } else if (!news.files.empty()) {
      Fd contents = own_root_->guard->adopt(std::move(news.files.front()));
      const FileIdentity identity = try_identify(contents).value_or(FileIdentity());
      if (const ProbedFile* file = files_.find(FileStamp::of(identity.status).key())) {
        const Description description = sandbox_.describe(contents.get()).value_or(Description());
        plan({std::move(contents), identity, file->path, file->user}, description);
      }
    }
  }
}

void Prober::tend() {
  files_.enforce_budgets();
  sandbox_.stop_if_idle_since(now() - kSandboxIdleTime);
  hear_news();
  const bool has_gate_died = gate_.check_for_death();
  if (has_gate_died) {
    ++gate_restarts_;
    warn_(
        "the process that places probes was killed, or stopped for too long, and has been started "
        "again; runs in between have estimated phases");
    files_.disarm_all();
    // Any request starts the new gate, which removes what the old one left in tracefs.
    gate_.ask({.kind = GateMessage::Kind::kForget});
    // Files in containers are armed when they are next seen to run.
    for (const std::string& path : files_.unarmed_paths()) {
      consider_path(path, options_.allocations);
    }
  }
  if (now() - last_search_ > kSearchInterval) {
    last_search_ = now();
    if (options_.keeps_searching) {
      search();
    }
    files_.remove_unneeded_since(options_.keeps_searching ? now() - kForgettingTime : Nanos::min());
  }
  if (arm_planned() || has_gate_died) {
    attach_all_running();
  }
}

void Prober::finish() {
  files_.enforce_budgets();
  for (const Marker& marker : catalog_.markers()) {
    if (!catalog_.was_found(marker) && !marker.is_optional && !marker.binary.empty()) {
      warn_(fmt::format("{}: no file named {} was seen to run; check the name, or give its path",
                        marker.origin, printable(marker.binary)));
    }
  }
}

std::optional<Nanos> Prober::call_cost() {
  return measure_call_cost(sandbox_, programs_, files_.last_cookie());
}

}  // namespace phaseprof
