// What each subcommand is given. Each returns the exit status, or throws an Error.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/selection.h"
#include "analysis/window_folder.h"
#include "base/clock.h"
#include "probes/hit_budget.h"
#include "service/config.h"

namespace phaseprof {

struct MarkerArguments {
  std::vector<std::string> spans;
  std::vector<std::string> marks;
  std::vector<std::string> end_marks;
  std::vector<std::string> sampled;
  std::vector<std::string> files;
  std::vector<std::string> presets;
  bool no_presets = false;
  bool allocations = false;
  uint64_t budget = HitBudget::kDefaultRate;
  std::string attach = "auto";
};

struct RecordArguments {
  std::vector<std::string> command;
  std::optional<int> pid;
  std::optional<std::string> cgroup;
  bool whole_host = false;
  std::string output = "phaseprof.db";
  std::optional<std::string> folded;
  int frequency = 99;
  std::optional<Nanos> duration;
  std::optional<std::string> debuginfod;
  bool quiet = false;
  bool as_root = false;
  bool bpf_stats = false;
  MarkerArguments markers;
};

struct ReportArguments {
  std::string file;
  TimeRange range;
  std::string view = "summary";
  std::string format = "table";
  std::optional<size_t> limit;
  Filter filter;
};

struct ExportArguments {
  std::string file;
  TimeRange range;
  std::string format;
  std::optional<std::string> output;
  Filter filter;
};

struct MarkersArguments {
  std::string binary;
  std::optional<std::string> glob;
  std::string format = "table";
};

struct ServeArguments {
  ConfigSource source;
  bool check = false;
};

struct DoctorArguments {};

int run(const RecordArguments& arguments);
int run(const ReportArguments& arguments);
int run(const ExportArguments& arguments);
int run(const MarkersArguments& arguments);
int run(const ServeArguments& arguments);
int run(const DoctorArguments& arguments);

}  // namespace phaseprof
