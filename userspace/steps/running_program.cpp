#include "steps/running_program.h"

#include <fmt/format.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"
#include "files/contents.h"
#include "steps/secrets.h"

namespace phaseprof {

std::optional<ProcessTimes> read_process_times(int pid) {
  // These are positions in /proc/PID/stat, counted from the field after the name. Each user time is
  // followed by a system time.
  constexpr size_t kParent = 1;
  constexpr size_t kUserTime = 11;
  constexpr size_t kChildrenUserTime = 13;
  constexpr size_t kStartTime = 19;
  const std::string text = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const size_t name_start = text.find('(') + 1;
  const size_t name_end = text.rfind(')');
  const auto fields = split(std::string_view(text).substr(name_end + 1), ' ');
  if (name_end == std::string::npos || fields.size() <= kStartTime) {
    return std::nullopt;
  }
  const auto number = [&fields](size_t at) { return parse_number(fields[at]).value_or(0); };
  const auto time = [&number](size_t at) {
    return Nanos(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK) *
           static_cast<int64_t>(number(at) + number(at + 1));
  };
  return ProcessTimes{text.substr(name_start, name_end - name_start), number(kStartTime),
                      time(kUserTime), time(kChildrenUserTime), static_cast<int>(number(kParent))};
}

ToolUse read_running_program(StallGuard& guard, int pid, const std::string& tool) {
  constexpr size_t kMaxCommandBytes = size_t{64} << 10;
  const std::string line = try_read_proc(guard, pid, "cmdline", kMaxCommandBytes).value_or("");
  const std::vector<std::string_view> parts = split(line, '\0');
  const std::vector<std::string> arguments(parts.begin(), parts.end());
  ToolUse use =
      read_tool_use(tool, masked_words(arguments), 0, {.is_shell_line = is_shell_line(arguments)});
  // Its environment and its CPUs are not known, so only a flag says how many slots it has.
  use.slots = use.habits.slots_source.starts_with('-') ? use.slots : 0;
  return use;
}

}  // namespace phaseprof
