#include "service/config.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/duration.h"
#include "base/text.h"
#include "base/toml_section.h"
#include "capture/cpu_timer.h"
#include "capture/programs.h"
#include "probes/marker_file.h"
#include "probes/presets.h"
#include "probes/survey.h"
#include "service/listening_socket.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kMany = 100'000'000;
constexpr std::array<std::string_view, 15> kTakenLabels = {
    "tool",   "phase", "category",  "outcome", "cache",    "kind", "preset",  "marker",
    "reason", "unit",  "container", "le",      "quantile", "job",  "instance"};

Nanos checked_window(Nanos window) {
  if (window < 1s || window > 24h) {
    throw Error("a window must last from 1 s to 24 h", "60s suits most hosts");
  }
  return window;
}

// Leaves `value` alone if the key is absent, and gives a fault of `parse` its file and line.
template <typename Value, typename Parse>
void take(const Section& section, std::string_view key, Value& value, const Parse& parse) {
  const std::string text = section.name(key);
  try {
    value = text.empty() ? value : parse(text);
  } catch (const Error& error) {
    throw Error(section.place(key) + ": " + error.what());
  }
}

std::string beside(const std::string& config_path, const std::string& path) {
  return std::filesystem::absolute(config_path).parent_path() / path;
}

// A bare number has always been read as seconds, but somebody who writes "7" or "168" means days or
// hours, and reading that as seconds would delete every window. So a small bare number deletes
// nothing, a large one is still seconds, and both are warned of.
Nanos read_keep_for(const Section& top, Nanos age, std::vector<std::string>& warnings) {
  constexpr Nanos kLeastPlausibleSeconds = 1h;
  take(top, "keep_for", age, parse_duration);
  const std::string text = top.name("keep_for");
  if (text.empty() || !lacks_unit(text)) {
    return age;
  }
  const bool is_seconds = age >= kLeastPlausibleSeconds;
  warnings.push_back(fmt::format(
      R"({0}: keep_for has no unit, so {1}; write "{2}s" for seconds, "{2}h" for hours or "{2}d" for days)",
      top.place("keep_for"),
      is_seconds ? "it is read as seconds" : "no window is deleted for its age", text));
  return is_seconds ? age : Nanos::max();
}

MarkerSet read_markers(const Section& section, const std::string& path,
                       std::vector<std::string>& warnings) {
  const auto warn = [&warnings](const std::string& text) { warnings.push_back(text); };
  MarkerSet set;
  for (const std::string& file : section.names("files")) {
    set.append(read_marker_file(beside(path, file), warn));
  }
  for (Marker& marker : set.markers) {
    if (marker.binary.empty() && marker.kind != MarkerKind::kSampled) {
      throw Error(marker.origin + ": 'binary' is missing",
                  "the service follows no one program, so name the file");
    }
    check_marker(marker);
    if (!marker.is_optional && marker.binary.find('/') != std::string::npos &&
        access(marker.binary.c_str(), F_OK) != 0 && errno == ENOENT) {
      warn(
          fmt::format("{}: there is no file {}; check the path, or set optional = true if the "
                      "file comes later",
                      marker.origin, printable(marker.binary)));
    }
    // Its tool may be installed or changed at any time, and the service must go on.
    marker.is_optional = true;
  }
  const bool with_defaults = section.flag("default_presets", true);
  const std::vector<std::string> presets = section.names("presets");
  try {
    set.append(select_presets(with_defaults, presets));
  } catch (const Error& error) {
    throw Error(section.place("presets") + ": " + error.what());
  }
  return set;
}

// A toolchain may be installed after the service has started, so a missing one is only warned of.
std::vector<std::string> read_toolchains(const Section& section, const std::string& path,
                                         std::vector<std::string>& warnings) {
  std::vector<std::string> toolchains;
  for (const std::string& name : section.names("toolchains")) {
    toolchains.push_back(beside(path, name));
    if (!has_preset_tools(toolchains.back(), select_presets(true, {}).presets)) {
      warnings.push_back(
          fmt::format("{}: there is no compiler or linker in '{}'; check the path, unless the "
                      "toolchain comes later",
                      section.place("toolchains"), printable(name)));
    }
  }
  return toolchains;
}

bool is_label_name(std::string_view name) {
  return !name.empty() && std::isalpha(static_cast<unsigned char>(name.front())) != 0 &&
         std::ranges::all_of(
             name, [](unsigned char each) { return std::isalnum(each) != 0 || each == '_'; });
}

void read_labels(const Section& section, bool are_details, OwnerRules& rules) {
  constexpr size_t kMaxVariableBytes = sizeof(pp_variable::name) - 1;
  // Details never reach Prometheus, so only the names of the other owner labels are taken.
  const std::vector<std::string_view> taken =
      are_details ? std::vector<std::string_view>{"unit", "container"}
                  : std::vector(kTakenLabels.begin(), kTakenLabels.end());
  for (const std::string& label : section.keys()) {
    const std::string variable = section.name(label);
    if (!is_label_name(label) || std::ranges::count(taken, label) != 0) {
      throw Error(fmt::format("{}: '{}' cannot be a label", section.place(label), printable(label)),
                  fmt::format("use letters, digits and _, and none of {}", fmt::join(taken, ", ")));
    }
    if (std::ranges::count(rules.cgroup_labels(), label) != 0) {
      throw section.bad_value(label, "that label is turned on in [owner] too; keep one of the two");
    }
    if (std::ranges::count(rules.labels, label) != 0) {
      throw section.bad_value(label, "it is in [owner.variables] too; keep one of the two");
    }
    if (variable.size() > kMaxVariableBytes || variable.find('=') != std::string::npos ||
        variable.starts_with('$') || rules.labels.size() >= PP_VARIABLES) {
      throw section.bad_value(
          label, fmt::format("name up to {} variables, each in up to {} bytes and without $",
                             int{PP_VARIABLES}, kMaxVariableBytes));
    }
    rules.labels.push_back(label);
    rules.variables.push_back(variable);
    rules.details.insert(rules.details.end(), are_details ? 1 : 0, label);
  }
}

OwnerRules read_owners(const Section& section) {
  OwnerRules rules{section.flag("unit", true), section.flag("container", false),
                   section.flag("pod", false), section.flag("namespace", false)};
  if (section.get("pod_logs") != nullptr) {
    rules.pod_logs = section.name("pod_logs");
  }
  read_labels(section.section("variables", {}), false, rules);
  read_labels(section.section("details", {}), true, rules);
  return rules;
}

BuildConfig read_builds(const Section& section, const OwnerRules& owners) {
  BuildConfig config{.json_lines = section.flag("json_lines", false)};
  const toml::node* job = section.get("job");
  config.job_labels =
      job != nullptr && job->is_string() ? std::vector{section.name("job")} : section.names("job");
  for (const std::string& label : config.job_labels) {
    if (std::ranges::count(owners.labels, label) == 0 &&
        !(label == "container" && owners.container) && !(label == "pod" && owners.pod)) {
      throw section.bad_value(
          "job", fmt::format("'{}' is not an owner label; define it in [owner.details]",
                             printable(label)));
    }
  }
  const auto parse_with_unit = [](const std::string& text) {
    if (lacks_unit(text)) {
      throw Error("'" + printable(text) + "' has no unit", R"(write it like "90s" or "180d")");
    }
    return parse_duration(text);
  };
  take(section, "job_gap", config.job_gap, parse_with_unit);
  take(section, "keep_for", config.retention.age, parse_with_unit);
  config.retention.bytes = section.number("keep_megabytes", 1, kMany, config.retention.bytes >> 20)
                           << 20;
  return config;
}

Config parse_config(std::string_view text, const std::string& path) {
  const toml::table document = parse_toml(text, path);
  const Section top(document, path,
                    {"listen", "state_dir", "cgroup", "frequency", "window", "keep_for",
                     "keep_megabytes", "command_lines", "busy_intervals", "causes", "files",
                     "waits", "markers", "owner", "builds", "metrics"});
  Config config;
  take(top, "listen", config.listen, checked_address);
  take(top, "state_dir", config.state_directory,
       [&](const std::string& each) { return beside(path, each); });
  take(top, "window", config.window,
       [](const std::string& each) { return checked_window(parse_duration(each)); });
  config.retention.age = read_keep_for(top, config.retention.age, config.warnings);
  config.cgroup = top.name("cgroup");
  config.frequency = static_cast<int>(top.number("frequency", 1, kMaxFrequency, config.frequency));
  config.retention.bytes = top.number("keep_megabytes", 1, kMany, config.retention.bytes >> 20)
                           << 20;
  config.keeps_commands = top.flag("command_lines", false);
  config.keeps_busy_intervals = top.flag("busy_intervals", false);
  config.reads_causes = top.flag("causes", true);
  config.watches_files = top.flag("files", true);
  config.watches_waits = top.flag("waits", true);
  const Section markers =
      top.section("markers", {"files", "presets", "default_presets", "budget", "toolchains"});
  config.markers = read_markers(markers, path, config.warnings);
  config.toolchains = read_toolchains(markers, path, config.warnings);
  config.marker_budget = markers.number("budget", 1, kMany, config.marker_budget);
  config.owners = read_owners(top.section(
      "owner", {"unit", "container", "pod", "namespace", "pod_logs", "variables", "details"}));
  config.builds = read_builds(
      top.section("builds", {"job", "job_gap", "keep_for", "keep_megabytes", "json_lines"}),
      config.owners);
  const Section metrics = top.section("metrics", {"max_series", "token"});
  config.max_series = metrics.number("max_series", 200, 1'000'000, config.max_series);
  config.metrics_need_token = metrics.flag("token", false);
  return config;
}

}  // namespace

Config read_config(const ConfigSource& source) {
  const std::string path = source.path.value_or(kDefaultConfigPath);
  const bool is_absent = !source.path && access(path.c_str(), F_OK) != 0;
  Config config = parse_config(is_absent ? "" : read_toml_text(path), path);
  config.listen = checked_address(source.listen.value_or(config.listen));
  config.state_directory = source.state_directory.value_or(config.state_directory);
  config.cgroup = source.cgroup.value_or(config.cgroup);
  config.window = checked_window(source.window.value_or(config.window));
  if (source.cgroup && source.cgroup->empty()) {
    throw Error("--cgroup is empty", "name a cgroup, or leave the flag out for the whole host");
  }
  return config;
}

}  // namespace phaseprof
