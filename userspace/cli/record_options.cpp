#include "cli/record_options.h"

#include <fmt/format.h>

#include "base/text.h"
#include "capture/cpu_timer.h"
#include "capture/multi_uprobes.h"
#include "probes/marker_file.h"
#include "probes/marker_flag.h"
#include "probes/presets.h"

namespace phaseprof {
namespace {

MarkerSet gather_markers(const MarkerArguments& arguments, const Caller& caller) {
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
  for (const std::string& path : arguments.files) {
    const ActingAs acting(caller.account);
    set.append(read_marker_file(path));
  }
  set.append(select_presets(!arguments.no_presets, arguments.presets));
  return set;
}

// Through /proc, they are the very files, wherever the process has its root.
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
  PipelineOptions options{.period = sampling_period(arguments.frequency),
                          .probes = {.markers = gather_markers(markers, caller),
                                     .allocations = markers.allocations,
                                     .use_multi = markers.attach == "auto" && has_multi_uprobes(),
                                     .hits_per_second = markers.budget,
                                     .places = caller.places()}};
  if (command != nullptr) {
    options.target = tree_target(command->pid());
    options.target_is_launcher = true;
    options.probes.own_files = {command->path()};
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
  return arguments.whole_host ? "the whole host" : printable(arguments.command.front());
}

}  // namespace phaseprof
