// What /proc says about a process that was started before the recording.
#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "files/stall_guard.h"
#include "steps/tool_use.h"

namespace phaseprof {

struct ProcessTimes {
  std::string comm;
  uint64_t start_ticks = 0;  // Tells the process from a later one with the same pid.
  Nanos cpu{};
  Nanos children_cpu{};  // Of those that it has waited for.
  int parent_pid = 0;
};

std::optional<ProcessTimes> read_process_times(int pid);

// Reads the process's command line, and says what kind of program it is.
ToolUse read_running_program(StallGuard& guard, int pid, const std::string& tool);

}  // namespace phaseprof
