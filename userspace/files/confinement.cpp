#include "files/confinement.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <optional>

namespace phaseprof {
namespace {

std::optional<struct stat> status_in_proc(int pid, const char* name) {
  struct stat status {};
  const bool exists = stat(fmt::format("/proc/{}/{}", pid, name).c_str(), &status) == 0;
  return exists ? std::optional(status) : std::nullopt;
}

ino_t mount_namespace_of(int pid) {
  const auto status = status_in_proc(pid, "ns/mnt");
  return status ? status->st_ino : 0;
}

}  // namespace

Confinement Confinement::of_process(int pid, Account account) {
  return {std::move(account), pid, mount_namespace_of(pid)};
}

// The files of a process that is not dumpable belong to root.
bool Confinement::may_show(int other_pid) const {
  const auto maps = status_in_proc(other_pid, "maps");
  return maps && maps->st_uid == account.uid && mount_namespace != 0 &&
         mount_namespace_of(other_pid) == mount_namespace;
}

}  // namespace phaseprof
