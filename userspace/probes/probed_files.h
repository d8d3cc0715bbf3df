#pragma once

#include <functional>
#include <set>

#include "files/identity.h"
#include "model/events.h"
#include "probes/gate_client.h"
#include "probes/marker_budgets.h"
#include "probes/placed_sites.h"

namespace phaseprof {

// One version of a file that markers are meant for. No descriptor of it is kept, so that it keeps
// no mount busy.
struct ProbedFile {
  FileIdentity identity;
  std::string path;
  std::vector<GroupPtr> groups;
  bool is_on_overlay = false;
  std::optional<uint32_t> user;        // The user who ran it, if it was discovered by being run.
  std::optional<MissReason> obstacle;  // Why none of its groups is probed.
  Nanos needed_until{};                // It is not evicted before this time.

  // The remaining fields are maintained by ProbedFiles.
  bool is_armed = false;  // The present gate has its plan.
  std::map<GroupId, MissReason> blocked;
  std::unique_ptr<PlacedSites> sites;
  uint32_t number = 0;

  FileKey key() const { return FileStamp::of(identity.status).key(); }
};

// The files that have been planned. It shares out the limited number of probes among them, keeps
// the gate and the BPF map up to date, and reports each change as a ProbeEvent. One thread owns it.
class ProbedFiles {
 public:
  using Report = std::function<void(const ProbeEvent&)>;
  using Warn = std::function<void(const std::string&)>;

  static constexpr size_t kMaxFiles = 256;
  // A file's sites are in the map twice while they are being replaced.
  static constexpr size_t kMaxSites = PP_MAX_SITES / 2;
  // The files that one user is first to run may take 1 / kSharesPerUser of each limit above.
  static constexpr size_t kSharesPerUser = 4;

  // `programs` and `gate` must outlive this.
  ProbedFiles(const Programs& programs, GateClient& gate, uint64_t hits_per_second, Report report,
              Warn warn);

  // Null if there is none.
  ProbedFile* find(const FileKey& key);
  bool is_empty() const { return files_.empty(); }
  bool has_inode(uint64_t number) const;
  std::vector<std::string> unarmed_paths() const;
  size_t sites() const;

  // Takes the place of an earlier version of the file.
  ProbedFile& add(ProbedFile file);
  void remove(const FileKey& key);
  void remove_unneeded_since(Nanos time);
  // Returns whether the file's probes are within the limits, after removing idle files if need be.
  bool make_room(const ProbedFile& file);

  // Has the gate probe the file from now on. Returns why it cannot, or nothing.
  std::string arm(ProbedFile& file, const Fd& contents);
  // The gate has died, and its successor knows of no file.
  void disarm_all();

  // Takes out the probes of groups whose hits nobody wants any more.
  void retire(const std::set<GroupId>& groups);
  // Takes out those of markers that fire too often, and reports hits that were lost.
  void enforce_budgets();

  // For a BPF map of sites that is shared with this.
  uint64_t& last_cookie() { return last_cookie_; }

 private:
  std::optional<MissReason> why_blocked(const ProbedFile& file, const ProbeGroup& group) const;
  std::vector<GroupPtr> update_blocked(ProbedFile& file);
  void replace_sites(ProbedFile& file);
  bool audit(ProbedFile& file, Nanos since, Nanos elapsed);

  const Programs& programs_;
  GateClient& gate_;
  Report report_;
  Warn warn_;
  MarkerBudgets budgets_;
  std::map<FileKey, ProbedFile> files_;
  uint32_t last_number_ = 0;
  uint64_t last_cookie_ = 0;
  pp_counters last_counters_{};
  Nanos last_check_ = now();
  Nanos last_audit_ = now();
};

}  // namespace phaseprof
