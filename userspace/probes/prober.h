#pragma once

#include <map>

#include "causes/compiler_registry.h"
#include "files/stall_guard.h"
#include "probes/marker_catalog.h"
#include "probes/planner.h"
#include "probes/probed_files.h"
#include "probes/tool_search.h"

namespace phaseprof {

struct ProbeOptions {
  MarkerSet markers;
  bool header_markers = true;
  bool allocations = false;
  bool causes = true;  // Compilers are recognized too, so that their subjects can be read.
  uint64_t hits_per_second = HitBudget::kDefaultRate;
  // The target's executable first, and then the libraries that it has mapped.
  std::vector<std::string> own_files;
  SearchPlaces places;
  std::string focus;             // A glob for the only phases that are sampled, if not empty.
  bool keeps_searching = false;  // For tools that are installed later.
};

// Finds the files that markers are meant for, and plans their probes. Tools that can be found are
// planned before the target starts, and any other when it is first seen to run. No process is ever
// held up for a plan, so a first run has estimated phases.
//
// One thread at a time may use it.
class Prober {
 public:
  using Warn = ProbedFiles::Warn;

  // A file that was discovered by being run may be evicted after this long without use.
  static constexpr Nanos kIdleTime = std::chrono::seconds(25);

  Prober(ProbeOptions options, const Programs& programs, std::shared_ptr<const Root> own_root,
         ProbedFiles::Report report, Warn warn);

  // Plans all that can be found. Throws if a marker that is not optional cannot be had. The BPF
  // programs may still be loading.
  void plan_known_files();
  // Hands what has been planned to the gate and the sampler. Returns whether there was anything.
  bool arm_planned();
  // Probes a process that is already running a file, or else every such process of the target.
  void attach_running(int pid);
  void attach_all_running();

  // The target runs this file. A null `root` means our own.
  void sight(Fd file, const std::shared_ptr<const Root>& root, uint32_t uid);
  // The target ran a file that was gone before it could be opened.
  void sight_lost(const std::string& path, uint64_t inode);
  void retire(const std::set<GroupId>& groups) { files_.retire(groups); }

  // To be called after sightings, and a few times a second.
  void tend();
  // Reports the last lost hits, and the markers that were never found.
  void finish();
  void remove_probes() { gate_.stop(); }

  // What --calls adds to the time of a call. Empty if it cannot be measured.
  std::optional<Nanos> call_cost();
  std::vector<SampledPhaseRow> sampled_phases() const { return catalog_.sampled_phases(); }
  // Any thread may use the result.
  std::shared_ptr<const CompilerCode> compiler_code() const { return compiler_code_; }
  size_t sites() const { return files_.sites(); }
  int64_t gate_restarts() const { return gate_restarts_; }

 private:
  // A file that is being looked at.
  struct Candidate {
    Fd contents;
    FileIdentity identity;
    std::string path;
    std::optional<uint32_t> user;
  };

  struct Look {
    Description description;  // With only those libraries that are worth a look.
    bool has_nothing_to_probe = false;
  };

  // A tool whose markers may be in libraries that it shares with other programs.
  struct SharingTool {
    Fd program;  // Empty if the gate cannot guard it.
    std::set<FileKey> libraries;
  };

  void search();
  void consider_path(const std::string& path, bool with_all_libraries);
  void consider(Fd contents, const Root& root, bool with_all_libraries,
                std::optional<uint32_t> user);
  const Description& look_at(Candidate candidate, bool with_all_libraries);
  bool may_be_compiler(std::string_view path) const;
  bool refresh(Candidate& candidate);
  bool plan(Candidate candidate, const Description& description);
  std::vector<GroupPtr> make_groups(const Candidate& candidate, FilePlan plan);
  void claim_room(ProbedFile& file, bool is_news);
  void complain(const Marker& marker, const std::string& problem);
  void announce_sharing_tools();
  void warn_once(const std::string& text);
  void hear_news();

  ProbeOptions options_;
  const Programs& programs_;
  std::shared_ptr<const Root> own_root_;
  ProbedFiles::Report report_;
  Warn warn_;
  MarkerCatalog catalog_;
  SandboxClient sandbox_;
  std::shared_ptr<CompilerCode> compiler_code_ = std::make_shared<CompilerCode>();
  CompilerRegistry compilers_;
  GateClient gate_;
  ProbedFiles files_;
  std::map<std::tuple<dev_t, ino_t, int64_t>, Look> looks_;  // By change time too.
  std::map<FileKey, Fd> unarmed_;
  std::vector<SharingTool> unannounced_;
  std::set<std::string> warned_;
  bool is_starting_ = true;
  int64_t gate_restarts_ = 0;
  Nanos last_search_ = now();
  GroupId last_group_{};
  SiteId last_site_{};
};

}  // namespace phaseprof
