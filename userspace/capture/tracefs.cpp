#include "capture/tracefs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/error.h"
#include "base/text.h"

namespace phaseprof {
namespace {

Fd open_tracefs() {
  if (access("/sys/kernel/tracing/uprobe_events", W_OK) == 0) {
    return open_file("/sys/kernel/tracing", O_PATH | O_DIRECTORY);
  }
  const Fd system(fsopen("tracefs", FSOPEN_CLOEXEC));
  if (!system || fsconfig(system.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) {
    return {};
  }
  return Fd(fsmount(system.get(), FSMOUNT_CLOEXEC, 0));
}

}  // namespace

Tracefs::Tracefs() : root_(open_tracefs()) {
  const std::optional<std::string> defined =
      root_ ? read_file(path("uprobe_events")) : std::nullopt;
  if (!defined) {
    throw Error("cannot reach uprobe_events in tracefs: " + errno_text(errno),
                "run as root on a kernel with CONFIG_UPROBE_EVENTS");
  }
  struct stat pid_namespace {};
  stat("/proc/self/ns/pid", &pid_namespace);
  const std::string prefix = fmt::format("phaseprof_{}_", pid_namespace.st_ino);
  group_ = prefix + std::to_string(getpid());
  // "p:GROUP/EVENT FILE:OFFSET". The kernel refuses to remove an event that is in use.
  for (const std::string_view line : split(*defined, '\n')) {
    if (!line.starts_with("p:" + prefix)) {
      continue;
    }
    const std::string_view event = line.substr(2, line.find(' ') - 2);
    const auto owner = parse_number(event.substr(0, event.find('/')).substr(prefix.size()));
    if (owner && (static_cast<int>(*owner) == getpid() || kill(static_cast<int>(*owner), 0) != 0)) {
      command(fmt::format("-:{}", event));
    }
  }
}

std::string Tracefs::path(std::string_view file) const {
  return fmt::format("{}/{}", path_of(root_.get()), file);
}

// Never O_TRUNC: that would remove everybody's probes.
bool Tracefs::command(const std::string& line) const {
  const Fd file = open_file(path("uprobe_events"), O_WRONLY | O_APPEND);
  return file && write_all(file.get(), line + "\n");
}

uint64_t Tracefs::define(uint64_t number, std::span<const Probe> probes) const {
  std::vector<std::string> lines;
  for (const Probe& probe : probes) {
    lines.push_back(
        fmt::format("p:{}/e{} {}:{:#x}", group_, number, path_of(probe.file), probe.offset));
  }
  const auto id = command(join(lines, "\n"))
                      ? read_file(path(fmt::format("events/{}/e{}/id", group_, number)))
                      : std::nullopt;
  if (!id) {
    const int code = errno;
    remove(number);
    throw Error(errno_text(code));
  }
  return parse_number(id->substr(0, id->find('\n'))).value_or(0);
}

void Tracefs::remove(uint64_t number) const {
  command(fmt::format("-:{}/e{}", group_, number));
}

}  // namespace phaseprof
