#pragma once

#include <set>
#include <string>

#include "base/fd.h"
#include "capture/target.h"

namespace phaseprof {

// "the whole host" or "cgroup PATH", for messages and recordings.
std::string target_text(const std::string& cgroup);

// Keeps track of which cgroup is at the configured path.
//
// The kernel knows a cgroup by its id, and systemd removes a unit's cgroup and makes a new one each
// time that the unit restarts. So the path is looked up again whenever a directory above it gains
// or loses an entry. One thread owns it.
class TargetWatch {
 public:
  // An empty path stands for the whole host, which is always present.
  explicit TargetWatch(std::string cgroup);

  // While the cgroup is absent the id is 0, which no cgroup has.
  const Target& target() const { return target_; }
  bool is_present() const { return target_.kind == Target::Kind::kHost || target_.cgroup_id != 0; }
  // Says that the cgroup is absent, and what to do about it.
  std::string absence_text() const;

  // Becomes readable when refresh() may find a change. It is negative if inotify is not to be had,
  // so the owner should also call refresh() now and then.
  int descriptor() const { return inotify_.get(); }
  // Returns whether the target has changed.
  bool refresh();

 private:
  void watch_ancestors();

  std::string cgroup_;
  Target target_;
  Fd inotify_;
  std::set<int> watches_;
};

}  // namespace phaseprof
