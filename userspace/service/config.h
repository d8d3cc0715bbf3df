#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "pipeline/owners.h"
#include "probes/hit_budget.h"
#include "probes/marker_set.h"

namespace phaseprof {

inline constexpr const char* kDefaultConfigPath = "/etc/phaseprof/phaseprof.toml";

// A file, and the flags that win over it.
struct ConfigSource {
  std::optional<std::string> path;  // The default need not exist.
  std::optional<std::string> listen;
  std::optional<std::string> state_directory;
  std::optional<std::string> cgroup;
  std::optional<Nanos> window;
};

struct Retention {
  Nanos age = std::chrono::hours(24 * 7);
  uint64_t bytes = uint64_t{2048} << 20;
};

struct BuildConfig {
  std::vector<std::string> job_labels;
  Nanos job_gap = std::chrono::seconds(60);
  Retention retention{std::chrono::hours(24 * 180), uint64_t{1024} << 20};
  bool json_lines = false;
};

struct Config {
  std::string listen = "127.0.0.1:19464";  // A numeric address, with its port.
  std::string state_directory = "/var/lib/phaseprof";
  std::string cgroup;  // Empty for the whole host.
  int frequency = 99;
  Nanos window = std::chrono::seconds(60);
  Retention retention;
  bool keeps_commands = false;
  bool keeps_busy_intervals = false;
  bool reads_causes = true;
  bool watches_files = true;
  bool watches_waits = true;
  BuildConfig builds;
  MarkerSet markers;
  std::vector<std::string> toolchains;
  uint64_t marker_budget = HitBudget::kDefaultRate;
  OwnerRules owners;
  size_t max_series = 20'000;
  bool metrics_need_token = false;
  // What is allowed but is probably a mistake. Whoever reads the config shows these.
  std::vector<std::string> warnings;
};

// Throws at the first fault, in the file or in a marker file that it names.
Config read_config(const ConfigSource& source);

}  // namespace phaseprof
