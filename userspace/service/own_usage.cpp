#include "service/own_usage.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "base/cpu_time.h"
#include "base/fd.h"
#include "base/text.h"

namespace phaseprof {

namespace {

std::vector<pid_t> children() {
  std::vector<pid_t> pids;
  std::error_code failure;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", failure)) {
    const std::string list = read_file(thread.path() / "children").value_or("");
    for (const std::string_view pid : split(list, ' ')) {
      pids.push_back(static_cast<pid_t>(parse_number(pid).value_or(0)));
    }
  }
  return pids;
}

}  // namespace

OwnUsage own_usage() {
  OwnUsage usage{cpu_time_with_children()};
  std::vector<pid_t> pids = children();
  for (const pid_t pid : pids) {
    clockid_t clock{};
    usage.cpu += clock_getcpuclockid(pid, &clock) == 0 ? now(clock) : Nanos();
  }
  pids.push_back(getpid());
  for (const pid_t pid : pids) {
    const std::string sizes = read_file(fmt::format("/proc/{}/statm", pid)).value_or("");
    const auto pages = split(sizes, ' ');
    usage.resident_bytes +=
        pages.size() > 1 ? parse_number(pages[1]).value_or(0) * getpagesize() : 0;
  }
  return usage;
}

}  // namespace phaseprof
