#include "steps/program_reader.h"

namespace phaseprof {
namespace {

// -j may end a cluster of flags that take no value, as in `-vj8`.
std::optional<int> ninja_jobs(const Invocation& call) {
  std::optional<int> jobs = call.jobs_flag();
  for (const std::string_view cluster : {"-vj", "-nj"}) {
    jobs = jobs ? jobs : parse_slots(call.operands.value_of(cluster, true));
  }
  return jobs;
}

}  // namespace

std::optional<ToolUse> read_ninja(const Invocation& call) {
  if (!call.is_any({"ninja", "samu"})) {
    return std::nullopt;
  }
  if (call.operands.has("--version") || call.operands.has("-t")) {
    return ToolUse{.role = Role::kChore};
  }
  const int cpus = call.cpus_within_quota();
  return driver_with({{ninja_jobs(call), "-j"}, {cpus + (cpus > 2 ? 2 : 1), "default"}},
                     {.runs_only_steps = true});
}

}  // namespace phaseprof
