#include "capture/tracefs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "capture/requirements.h"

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

Error Tracefs::unreachable(int code) {
  if (code == ENOENT || code == ENODEV) {
    return {"this kernel has no uprobes", "boot one that was built with CONFIG_UPROBE_EVENTS=y"};
  }
  return {"cannot reach uprobe_events in tracefs: " + errno_text(code),
          is_locked_down() ? kLockdownRemedy : "run as root, with tracefs at /sys/kernel/tracing"};
}

Tracefs::Tracefs() : root_(open_tracefs()) {
  if (!root_ || !open_file(path("uprobe_events"), O_WRONLY | O_APPEND)) {
    throw unreachable(errno);
  }
  struct stat pid_namespace {};
  stat("/proc/self/ns/pid", &pid_namespace);
  prefix_ = fmt::format("phaseprof_{}_", pid_namespace.st_ino);
  remove_unused();
}

void Tracefs::remove_unused() const {
  const std::string defined = read_file(path("uprobe_events")).value_or("");
  std::set<std::string_view> events;
  // Each line reads "p:GROUP/EVENT FILE:OFFSET".
  for (const std::string_view line : split(defined, '\n')) {
    if (line.starts_with("p:" + prefix_)) {
      events.insert(line.substr(2, line.find(' ') - 2));
    }
  }
  for (const std::string_view event : events) {
    const auto owner = parse_number(event.substr(0, event.find('/')).substr(prefix_.size()));
    if (owner && (static_cast<int>(*owner) == getpid() || kill(static_cast<int>(*owner), 0) != 0)) {
      remove(event);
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

Tracefs::Event Tracefs::define(int file, std::span<const uint64_t> offsets) {
  const std::string name = fmt::format("{}{}/e{}", prefix_, getpid(), ++last_number_);
  std::string lines;
  for (const uint64_t offset : offsets) {
    lines += fmt::format("p:{} {}:{:#x}\n", name, path_of(file), offset);
  }
  const auto id = command(lines) ? read_file(path("events/" + name + "/id")) : std::nullopt;
  if (!id) {
    const int code = errno;
    remove(name);
    throw Error(errno_text(code));
  }
  return {name, parse_number(id->substr(0, id->find('\n'))).value_or(0)};
}

void Tracefs::remove(std::string_view name) const {
  command(fmt::format("-:{}", name));
}

}  // namespace phaseprof
