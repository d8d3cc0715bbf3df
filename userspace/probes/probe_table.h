#pragma once

#include <sys/stat.h>

#include <functional>
#include <mutex>
#include <thread>

#include "capture/uprobes.h"
#include "model/events.h"

namespace phaseprof {

using GroupPtr = std::shared_ptr<const ProbeGroup>;

// A file that markers are meant for.
struct ProbedFile {
  Fd contents;
  std::string path;
  struct stat status {};
  Nanos last_used{};
  std::optional<uint32_t> user;  // Who ran it, if it was found on sight.
  size_t planned_sites = 0;

  // The table's lock guards the rest.
  Fd lease;  // Open while it is leased.
  std::vector<GroupPtr> groups;
  std::set<GroupId> attached;
};

// Keeps probes attached only while their file cannot change.
//
// A probe is an offset into a file. If `cp new tool` rewrites the file under it, the breakpoint
// lands in the middle of some other instruction and the new tool computes nonsense. So every probed
// file has a read lease, taken before its symbols are read. The kernel holds up a writer until we
// let go, and a thread that does nothing else detaches the probes and does so. If we are killed,
// the lease outlasts the probes.
//
// Any thread may use it.
class ProbeTable {
 public:
  using Report = std::function<void(const ProbeEvent&)>;
  using FilePtr = std::shared_ptr<ProbedFile>;

  struct Planned {
    FilePtr file;
    std::vector<GroupPtr> groups;
    std::optional<MissReason> obstacle;  // Why they are not to be attached.
    std::set<GroupId> too_hot;           // Those that went over their budget in an earlier version.
  };

  ProbeTable(const Programs& programs, bool use_multi, Report report);
  ProbeTable(const ProbeTable&) = delete;
  ProbeTable& operator=(const ProbeTable&) = delete;
  ~ProbeTable();

  // Returns false, with errno set, if somebody has it open for writing or leases are not to be had.
  bool lease(const FilePtr& file);
  bool is_leased(const ProbedFile& file);
  size_t sites();
  void follow(int pid);

  // Replaces each file's groups. Returns those that the kernel refused.
  Uprobes::Failures attach(const std::vector<Planned>& plans);

  // Detaches these files' probes and gives up their leases. With no reason, nothing more is missed.
  void release(const std::vector<FilePtr>& files, std::optional<MissReason> reason);

  // Detaches groups whose hits nobody wants any more.
  void retire(const std::set<GroupId>& groups);

  // Until resume(), no file is leased or probed.
  void suspend();
  void resume();

  // Calls `is_too_hot` with each attached marker's hits since the last time, and detaches those
  // that are. Hits that found no room in the ring are reported as lost since `since`.
  void audit(Nanos since, const std::function<bool(const ProbeGroup&, uint64_t hits)>& is_too_hot);

 private:
  void answer_breaks(const std::stop_token& stop);
  void release_locked(const std::vector<FilePtr>& files, std::optional<MissReason> reason);
  void detach_locked(const std::set<GroupId>& groups, MissReason reason);
  void report_detached(const Uprobes::Failures& failures);

  Report report_;
  std::mutex mutex_;
  Uprobes uprobes_;
  std::vector<FilePtr> leased_;
  bool is_suspended_ = false;
  Wakeup stopping_;
  pid_t keeper_tid_ = 0;
  std::jthread keeper_;
};

}  // namespace phaseprof
