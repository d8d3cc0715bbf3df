// What each subcommand is given. Each returns the exit status, or throws an Error.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/builds/prediction.h"
#include "analysis/comparison/comparison.h"
#include "analysis/recording/input.h"
#include "base/clock.h"
#include "calls/call_options.h"
#include "cli/messages.h"
#include "exporters/views/calls_view.h"
#include "phases/scope_filter.h"
#include "probes/hit_budget.h"
#include "service/config.h"

namespace phaseprof {

struct MarkerArguments {
  std::vector<std::string> spans;
  std::vector<std::string> marks;
  std::vector<std::string> end_marks;
  std::vector<std::string> sampled;
  std::vector<std::string> calls;
  std::vector<std::string> files;
  std::vector<std::string> presets;
  std::vector<std::string> toolchains;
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
  std::optional<int> frequency;
  std::optional<Nanos> duration;
  std::optional<std::string> debuginfod;
  bool quiet = false;
  bool as_root = false;
  bool no_causes = false;
  bool no_files = false;
  bool no_waits = false;
  bool off_cpu = false;
  std::vector<int> included;
  bool bpf_stats = false;
  Measure memory_budget;
  MarkerArguments markers;
  ScopeOptions scope;
  std::optional<std::string> scope_directory;
  bool instrumented = false;
  CallOptions calls;
  std::vector<std::string> metrics;
};

struct ReportArguments {
  Input input;
  std::string view;
  std::string format = "table";
  size_t limit = SIZE_MAX;
  Measure memory_budget;
  std::string order = "wall";
  CallsOptions calls;
  std::vector<Nanos> windows;
  std::vector<std::string> pauses;
  bool per_thread = false;
  std::string by = "directory";
  Nanos every = std::chrono::hours(24);
};

// The values that ReportArguments::view may have.
std::vector<std::string> view_names();

struct ExportArguments {
  Input input;
  std::string format;
  std::optional<std::string> output;
  bool causes = false;
  bool off_cpu = false;
};

struct WhatIfArguments {
  Input input;
  WhatIf question;
  std::string format = "table";
};

struct AnnotateArguments {
  Input input;
  std::string function;
  std::string format = "table";
};

struct DiffArguments {
  std::string base;
  std::string now;  // If it is empty, both builds are in `base`.
  std::vector<std::string> builds;
  Filter filter;
  std::optional<double> fail_above;
  Floors floors;
  std::string format = "table";
  size_t limit = 10;
  std::optional<std::string> flame_graph;
};

struct ViewArguments {
  Input input;
  std::string listen = "127.0.0.1:0";
};

struct MarkersArguments {
  std::string binary;
  std::optional<std::string> glob;
  std::string format = "table";
};

struct ServeArguments {
  ConfigSource source;
  std::optional<std::string> socket;
  bool check = false;
};

struct DoctorArguments {};

int run(const RecordArguments& arguments);
int run(const ReportArguments& arguments);
int run(const ExportArguments& arguments);
int run(const WhatIfArguments& arguments);
int run(const AnnotateArguments& arguments);
int run(const DiffArguments& arguments);
int run(const ViewArguments& arguments);
int run(const MarkersArguments& arguments);
int run(const ServeArguments& arguments);
int run(const DoctorArguments& arguments);

}  // namespace phaseprof
