#include "service/target_watch.h"

#include <fmt/format.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/text.h"

namespace phaseprof {

std::string target_text(const std::string& cgroup) {
  return cgroup.empty() ? "the whole host" : "cgroup " + printable(cgroup);
}

TargetWatch::TargetWatch(std::string cgroup) : cgroup_(std::move(cgroup)) {
  if (!cgroup_.empty()) {
    target_ = {.kind = Target::Kind::kCgroup, .cgroup_directory = cgroup_directory(cgroup_)};
    inotify_ = Fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    refresh();
  }
}

std::string TargetWatch::absence_text() const {
  return fmt::format(
      "{} does not exist, so nothing is recorded until it is made; if that is unexpected, check "
      "the path {}",
      target_text(cgroup_), printable(target_.cgroup_directory));
}

// Any of the ancestors may be removed and made again too, so all that exist are watched. They are
// taken from the top down: one that is made after it was tried is then reported by its parent.
void TargetWatch::watch_ancestors() {
  std::set<int> watches;
  std::filesystem::path ancestor;
  for (const auto& part : std::filesystem::path(target_.cgroup_directory).parent_path()) {
    ancestor /= part;
    if (cgroup_id_at(ancestor)) {
      watches.insert(inotify_add_watch(inotify_.get(), ancestor.c_str(), IN_CREATE | IN_DELETE));
    }
  }
  for (const int old : watches_) {
    if (!watches.contains(old)) {
      inotify_rm_watch(inotify_.get(), old);
    }
  }
  watches_ = std::move(watches);
}

bool TargetWatch::refresh() {
  if (target_.kind != Target::Kind::kCgroup) {
    return false;
  }
  if (inotify_) {
    // Which entry changed does not matter, as the path is looked up in any case.
    std::array<char, 4096> events{};
    while (read(inotify_.get(), events.data(), events.size()) > 0) {
    }
    watch_ancestors();
  }
  const uint64_t id = cgroup_id_at(target_.cgroup_directory).value_or(0);
  return std::exchange(target_.cgroup_id, id) != id;
}

}  // namespace phaseprof
