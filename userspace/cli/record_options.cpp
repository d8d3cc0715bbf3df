#include "cli/record_options.h"

#include <fmt/format.h>

#include "base/text.h"
#include "capture/cpu_timer.h"
#include "probes/marker_file.h"
#include "probes/marker_flag.h"
#include "probes/presets.h"
#include "steps/secrets.h"

namespace phaseprof {
namespace {

constexpr int kUsualFrequency = 99;
constexpr uint64_t kScopeFrequency = 9999;

// A rate that the user asked for is refused if it is over the kernel's limit. The default rate for
// `--scope` is lowered instead.
int frequency_of(const RecordArguments& arguments) {
  if (arguments.frequency || arguments.scope.phase.empty()) {
    return arguments.frequency.value_or(kUsualFrequency);
  }
  // The rate is varied, and the kernel counts by the tick, so it must stay well under the limit.
  const uint64_t limit = max_sample_rate().value_or(2 * kScopeFrequency);
  const uint64_t frequency = std::clamp<uint64_t>(limit * 3 / 4, 1, kScopeFrequency);
  if (frequency < kScopeFrequency) {
    say(fmt::format("warning: sampling at {} Hz, as kernel.perf_event_max_sample_rate is {}",
                    frequency, limit));
  }
  return static_cast<int>(frequency);
}

void check_scope(const std::string& scope, const MarkerSet& set) {
  bool is_sampled = false;
  bool is_probed = false;
  for (const Marker& marker : set.markers) {
    bool& found = marker.kind == MarkerKind::kSampled ? is_sampled : is_probed;
    found = found || marker.name == scope;
  }
  if (is_sampled && !is_probed) {
    throw Error("'" + printable(scope) + "' is a sampled phase, which has no instances",
                "give a phase around it as the scope, and filter with report --phase");
  }
}

void check_toolchains(const std::vector<std::string>& toolchains) {
  for (const std::string& toolchain : toolchains) {
    if (!has_preset_tools(toolchain, select_presets(true, {}).presets)) {
      throw Error("--toolchain: there is no compiler or linker in '" + printable(toolchain) + "'",
                  "give the folder that holds the toolchain's bin/, or the path of its compiler");
    }
  }
}

MarkerSet gather_markers(const RecordArguments& record, const Caller& caller) {
  const MarkerArguments& arguments = record.markers;
  MarkerSet set;
  const auto add = [&set](MarkerKind kind, std::string_view flag,
                          const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      set.markers.push_back(parse_marker_flag(kind, flag, text));
    }
  };
  add(MarkerKind::kSpan, "--phase", arguments.spans);
  add(MarkerKind::kMark, "--mark", arguments.marks);
  add(MarkerKind::kEndMark, "--end-mark", arguments.end_marks);
  add(MarkerKind::kSampled, "--sampled-phase", arguments.sampled);
  for (const std::string& text : arguments.calls) {
    Marker& marker =
        set.markers.emplace_back(parse_marker_flag(MarkerKind::kCalls, "--calls", text));
    marker.symbols_are_globs = true;
    marker.excluded = record.calls.excluded;
  }
  for (const std::string& path : arguments.files) {
    const ActingAs acting(caller.account);
    set.append(read_marker_file(path));
  }
  set.append(select_presets(!arguments.no_presets, arguments.presets));
  check_scope(record.scope.phase, set);
  return set;
}

// Paths through /proc lead to the exact files, even if the process has another root.
std::vector<std::string> files_of_process(int pid) {
  std::vector<std::string> paths = {fmt::format("/proc/{}/exe", pid)};
  for (const MapEvent& mapping :
       parse_maps(read_file(fmt::format("/proc/{}/maps", pid)).value_or(""))) {
    if (mapping.inode.number != 0) {
      paths.push_back(fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, mapping.start, mapping.end));
    }
  }
  return paths;
}

}  // namespace

PipelineOptions pipeline_options(const RecordArguments& arguments, const Caller& caller,
                                 const Command* command) {
  const MarkerArguments& markers = arguments.markers;
  PipelineOptions options{.period = sampling_period(frequency_of(arguments)),
                          .probes = {.markers = gather_markers(arguments, caller),
                                     .allocations = markers.allocations,
                                     .causes = !arguments.no_causes,
                                     .hits_per_second = markers.budget,
                                     .places = caller.places(),
                                     .focus = arguments.scope.phase},
                          .watch = {.files = !arguments.no_files,
                                    .waits = !arguments.no_waits,
                                    .wait_stacks = arguments.off_cpu},
                          .scope = arguments.scope,
                          .calls = arguments.calls};
  options.probes.places.toolchains = markers.toolchains;
  check_toolchains(markers.toolchains);
  if (command != nullptr) {
    options.target = tree_target(command->pid());
    options.target_is_launcher = true;
    options.probes.own_files = {command->path()};
    for (const int pid : arguments.included) {
      options.target.included.push_back(tree_target(pid).pid);
    }
  } else if (arguments.pid) {
    options.target = tree_target(*arguments.pid);
    options.probes.own_files = files_of_process(options.target.pid);
  } else if (arguments.cgroup) {
    options.target = cgroup_target(*arguments.cgroup);
  }
  if (arguments.debuginfod) {
    options.debuginfod = {*arguments.debuginfod, caller.variable("HOME"), caller.account};
  }
  return options;
}

std::string describe_target(const RecordArguments& arguments) {
  if (arguments.pid) {
    return fmt::format("process {}", *arguments.pid);
  }
  if (arguments.cgroup) {
    return "cgroup " + printable(*arguments.cgroup);
  }
  return arguments.whole_host ? "the whole host"
                              : shorten(printable(join_words(masked_words(arguments.command))),
                                        StepTracker::kMaxCommandCharacters);
}

}  // namespace phaseprof
