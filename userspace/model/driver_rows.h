// The rows that describe the build tools themselves, and the servers that they hand work to.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "model/ids.h"
#include "model/waits.h"

namespace phaseprof {

enum class Stage : uint8_t { kConfigure, kBuild, kTest };
inline constexpr std::array<std::string_view, 3> kStageNames = {"configure", "build", "test"};

// How a run of a build tool shares its job slots with others.
enum class Jobserver : uint8_t {
  kNone,    // It has slots of its own, and no jobserver.
  kOwn,     // It has slots of its own, and offers them to the build tools that it starts.
  kShared,  // It takes its slots from the jobserver of a build tool above it.
  kLost,    // A build tool above it has a jobserver, but this one was not given access to it.
};
inline constexpr std::array<std::string_view, 4> kJobserverNames = {"none", "own", "shared",
                                                                    "lost"};

inline constexpr int64_t kUnlimitedSlots = std::numeric_limits<int>::max();

// One run of a build tool (a driver), such as make, ninja or cargo.
struct DriverRow {
  static constexpr std::string_view kTable = "drivers";
  DriverId id{};
  std::optional<DriverId> parent_id;  // The nearest build tool above it.
  ProcessId process_id{};
  std::string tool;
  std::string directory;  // Relative to the build's directory, and so empty at the top.
  Nanos end{};
  Nanos wall{};  // May reach back before the start of the window that the run ended in.
  std::optional<int> wait_status;
  std::optional<Stage> stage;
  Measure slots;  // Empty if unknown. `make -j` without a number has kUnlimitedSlots.
  // Where the number came from, as its user would name it: "-j", "MAKEFLAGS", "default" and so on.
  std::string slots_source;
  Jobserver jobserver = Jobserver::kNone;
  Measure cpu_ns;  // Of its own process only.
  // Chores are the commands that it ran for itself and that are not steps, such as `$(shell)`
  // calls.
  int64_t chores = 0;
  Nanos chores_wall{};
  Measure chores_cpu_ns;
  int64_t shell_calls = 0;  // Those of the chores that were `$(shell)` calls.
  Nanos shell_calls_wall{};
  Waits wait_ns{};                  // Of its own process.
  std::optional<BuildId> build_id;  // Set only in the service's windows.
  // The runs that had to end before this one could start. It is known only for the sub-makes of
  // CMake's makefiles. See steps/target_order.h.
  std::optional<std::vector<DriverId>> follows;

  Nanos start() const { return end - wall; }

  auto fields() {
    return std::tuple_cat(
        std::tie(id, parent_id, process_id, tool, directory, end, wall, wait_status, stage, slots,
                 slots_source, jobserver, cpu_ns, chores, chores_wall, chores_cpu_ns, shell_calls,
                 shell_calls_wall),
        wait_fields(wait_ns), std::tie(build_id, follows));
  }
};

// A server that was already running, and to which the recorded command handed work.
struct DaemonRow {
  static constexpr std::string_view kTable = "daemons";
  int pid = 0;
  std::string name;
  std::string client;     // The tool that connected to it. Empty if unknown.
  Measure cpu_ns;         // What it and its children used while the command ran.
  bool included = false;  // Whether its work is in this recording.

  auto fields() { return std::tie(pid, name, client, cpu_ns, included); }
};

}  // namespace phaseprof
