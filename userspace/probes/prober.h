#pragma once

#include <map>

#include "files/root_table.h"
#include "model/rows.h"
#include "probes/hit_budget.h"
#include "probes/planner.h"
#include "probes/probe_table.h"
#include "probes/tool_search.h"

namespace phaseprof {

struct ProbeOptions {
  MarkerSet markers;
  bool header_markers = true;
  bool allocations = false;
  bool use_multi = false;
  uint64_t hits_per_second = HitBudget::kDefaultRate;
  std::vector<std::string>
      own_files;  // The target's executable first, then libraries it has mapped.
  SearchPlaces places;
  std::string focus;             // A glob for the only phases that are sampled, if not empty.
  bool keeps_searching = false;  // For tools that are installed later.
};

// Decides which files to probe, and when. A process is never held back for it: what can be found is
// probed beforehand, and the rest on sight. One thread owns it.
class Prober {
 public:
  using Warn = std::function<void(const std::string&)>;

  static constexpr size_t kMaxFiles = 256;
  static constexpr size_t kMaxSites =
      PP_MAX_SITES / 2;  // A batch is attached twice while it changes.

  // Of those, what the files that one user is first to run may take.
  static constexpr size_t kSharesPerUser = 4;

  Prober(ProbeOptions options, const Programs& programs, std::shared_ptr<const Root> own_root,
         ProbeTable::Report report, Warn warn);

  // Plans all that can be found. Throws if a marker that is not optional cannot be had.
  void plan_known_files();
  void attach_planned();
  // Of a call that --calls probes. Empty if it cannot be measured.
  std::optional<Nanos> call_cost();
  void retire(const std::set<GroupId>& groups) { table_.retire(groups); }

  // Returns whether all that it probes there will stay so for a while without another sighting.
  bool sight(Fd file, const std::shared_ptr<const Root>& root, uint32_t uid);

  // To be called a few times a second.
  void tend();

  // Detaches everything.
  void finish();
  // These need no probes.
  std::vector<SampledPhaseRow> sampled_phases() const;

  // Any thread may call these.
  size_t sites() { return table_.sites(); }
  void follow(int pid) { table_.follow(pid); }
  void suspend() { table_.suspend(); }
  void resume() { table_.resume(); }

 private:
  using FilePtr = ProbeTable::FilePtr;

  struct Known {
    FilePtr file;
    Nanos next_try{};
    Nanos retry_interval{};
  };

  struct Look {
    Description description;
    bool has_nothing_to_probe = false;
  };

  void pin_binaries();
  const Description& look_at(const FilePtr& file, bool with_all_libraries);
  void search_for_tools();
  bool consider(Fd contents, const Root& root, bool with_all_libraries,
                std::optional<uint32_t> user);
  bool has_room(const ProbedFile& file, size_t sites);
  Nanos idle_limit(const ProbedFile& file, const struct stat& status);
  void consider_path(const std::string& path, bool with_all_libraries);
  std::vector<const Marker*> markers_for(const std::string& path,
                                         const Description& description) const;
  bool plan(const FilePtr& file, const Description& first_look);
  GroupPtr make_group(const ProbedFile& file, FilePlan::Entry entry);
  void complain(const Marker& marker, const std::string& problem);
  void enforce_budgets();
  void release_idle();
  void retry_leases();

  ProbeOptions options_;
  const Programs& programs_;
  std::shared_ptr<const Root> own_root_;
  Warn warn_;
  Parser parser_;
  ProbeTable table_;
  bool is_starting_ = true;
  std::map<std::pair<dev_t, ino_t>, Known> known_;
  std::map<std::tuple<dev_t, ino_t, int64_t>, Look> looked_at_;  // By change time too.
  std::vector<ProbeTable::Planned> planned_;
  std::map<const Marker*, std::set<std::string>> found_;  // The names of each marker's functions.
  std::map<GroupId, HitBudget> budgets_;
  std::set<std::pair<std::string, std::string>> too_hot_;  // By origin and path.
  pp_counters last_counters_{};
  Nanos last_tended_ = now();
  Nanos last_audit_ = now();
  Nanos last_search_ = now();
  Nanos last_idle_check_ = now();
  GroupId last_group_{};
  SiteId last_site_{};
};

}  // namespace phaseprof
