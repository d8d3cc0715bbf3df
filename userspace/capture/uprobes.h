#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "capture/programs.h"
#include "capture/tracefs.h"
#include "model/markers.h"

namespace phaseprof {

// Attaches the sites that it is told to, and never a return probe. One thread at a time may use it.
//
// Markers trap every process that maps their file. Allocator probes are far too hot for that, and
// are tied to the target's threads and their descendants.
class Uprobes {
 public:
  struct Request {
    int file = -1;  // Must stay open until the group is detached.
    std::shared_ptr<const ProbeGroup> group;
  };

  struct Counts {
    uint64_t hits = 0;
    uint64_t lost = 0;
  };

  // `use_multi` must be as the programs were loaded. They must outlive this.
  Uprobes(const Programs& programs, bool use_multi) : programs_(programs), use_multi_(use_multi) {}
  Uprobes(const Uprobes&) = delete;
  Uprobes& operator=(const Uprobes&) = delete;
  ~Uprobes();

  // Both return the groups that could not be attached, or not be kept so, with the reason.
  using Failures = std::map<GroupId, std::string>;
  Failures attach(const std::vector<Request>& requests);
  // The breakpoints are gone from every process by the time that it returns.
  Failures detach(const std::set<GroupId>& groups);

  // To be told at once of each new process of the target, while allocators are probed.
  void follow(int pid);

  // Since the last call for that group.
  Counts take_counts(GroupId group);

 private:
  struct Entry {
    GroupId group{};
    uint64_t key = 0;
    pp_site site{};
  };

  // Groups that the kernel can only detach together.
  struct Attachment {
    std::vector<Request> requests;
    std::vector<Entry> entries;
    std::vector<Fd> handles;
    std::vector<uint64_t> tracefs_events;
    std::set<uint64_t> swappable_events;
    std::vector<std::pair<int, Fd>> followed;
  };

  std::list<Attachment> create(const std::vector<Request>& requests, Failures& failures);
  void link_multi(Attachment& attachment);
  void link_tracefs(Attachment& attachment);
  void open_tracefs_event(Attachment& attachment, uint64_t cookie, uint64_t id);
  static Fd open_inherited(Attachment& attachment, uint64_t id, int thread);
  void enable(std::list<Attachment>& attachments);
  void destroy(std::list<Attachment>& attachments);

  const Programs& programs_;
  bool use_multi_;
  std::optional<Tracefs> tracefs_;
  uint64_t last_cookie_ = 0;
  std::list<Attachment> attachments_;
};

}  // namespace phaseprof
