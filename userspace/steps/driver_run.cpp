#include "steps/driver_run.h"

#include "base/text.h"
#include "model/arithmetic.h"
#include "steps/make_flags.h"

namespace phaseprof {
namespace {

// A runner may write its list of tests after it has started, so the list is read again when a
// command is not in it, but only this often.
constexpr int kMaxTestListings = 3;

}  // namespace

DriverRun::DriverRun(DriverRow row, const ToolUse& use, const Surroundings* surroundings,
                     std::shared_ptr<DriverRun> parent)
    : row_(std::move(row)),
      habits_(use.habits),
      output_(use.output),
      is_server_(!use.server.empty()) {
  row_.tool = use.tool;
  row_.stage = use.stage;
  row_.jobserver = habits_.jobserver;
  row_.chores_cpu_ns = 0;
  if (use.slots > 0) {
    row_.slots = use.slots;
    row_.slots_source = habits_.slots_source;
  }
  if (surroundings != nullptr) {
    directory_ = surroundings->directory;
  }
  if (parent) {
    row_.parent_id = parent->row_.id;
    row_.follows = parent->targets_.begin_run(habits_.cmake_target, row_.id);
    depth_ = parent->depth_ + 1;
  }
  if (habits_.read_target_order) {
    targets_ = habits_.read_target_order();
  }
  const Jobserver above = parent ? parent->row_.jobserver : Jobserver::kNone;
  if (row_.jobserver == Jobserver::kShared && !parent) {
    // The jobserver belongs to a make outside the recording.
    row_.jobserver = Jobserver::kNone;
  } else if (habits_.runs_recipes && row_.slots_source == "default" &&
             row_.jobserver == Jobserver::kNone &&
             (above == Jobserver::kOwn || above == Jobserver::kShared)) {
    // Something between the two has cleared MAKEFLAGS.
    row_.jobserver = Jobserver::kLost;
  }
  parent_ = depth_ < kMaxDepth ? std::move(parent) : nullptr;
}

// make passes the options that are really in force to each recipe. They differ from those that it
// was given if its makefile adds a -j, or if it could not use the jobserver and fell back to -j1.
void DriverRun::note_recipe_flags(std::string_view makeflags) {
  const MakeFlags flags = read_makeflags_variable(makeflags);
  habits_.keeps_going = habits_.keeps_going || flags.keeps_going;
  if (!flags.jobs || row_.slots == *flags.jobs) {
    return;
  }
  const bool has_lost_jobserver = row_.slots_source == "jobserver" && *flags.jobs == 1;
  row_.slots_source = has_lost_jobserver ? "default"
                      : row_.slots       ? "MAKEFLAGS in the makefile"
                                         : "MAKEFLAGS";
  row_.slots = *flags.jobs;
  row_.jobserver = has_lost_jobserver    ? Jobserver::kLost
                   : flags.has_jobserver ? Jobserver::kOwn
                                         : Jobserver::kNone;
}

DriverRun::Errand DriverRun::note_command(std::span<const std::string> arguments,
                                          const Surroundings& surroundings) {
  if (commands_++ == 0 && habits_.may_change_directory) {
    directory_ = surroundings.directory;
  }
  if (!habits_.step_directories.empty() && !surroundings.directory.empty() &&
      !matches_glob(habits_.step_directories, surroundings.directory)) {
    return Errand::kProbe;
  }
  if (std::ranges::find_first_of(arguments, habits_.probe_arguments) != arguments.end()) {
    return Errand::kProbe;
  }
  if (!habits_.runs_recipes) {
    return Errand::kStep;
  }
  // A recipe writes to make's own output, or with --output-sync to a temporary file.
  if (surroundings.is_output_captured) {
    return Errand::kShellCall;
  }
  note_recipe_flags(surroundings.variable("MAKEFLAGS"));
  return Errand::kStep;
}

std::optional<std::string> DriverRun::find_test(std::span<const std::string> arguments) {
  // With this flag, a GoogleTest program is only asked for the list of its tests.
  if (!habits_.list_tests || std::ranges::count(arguments, "--gtest_list_tests") != 0) {
    return std::nullopt;
  }
  std::string name = tests_.find(arguments);
  if (name.empty() && test_listings_ < kMaxTestListings) {
    ++test_listings_;
    tests_ = habits_.list_tests();
    name = tests_.find(arguments);
  }
  return name.empty() && !habits_.runs_only_tests ? std::nullopt : std::optional(name);
}

void DriverRun::take_slots_from(const DriverRun& client) {
  row_.slots = client.row_.slots;
  row_.slots_source = client.row_.slots_source;
}

void DriverRun::add_chore(Errand errand, Nanos wall, Measure cpu_ns) {
  ++row_.chores;
  row_.chores_wall += wall;
  row_.chores_cpu_ns = plus(row_.chores_cpu_ns, cpu_ns);
  if (errand == Errand::kShellCall) {
    ++row_.shell_calls;
    row_.shell_calls_wall += wall;
  }
}

std::shared_ptr<DriverRun> DriverRun::charge_slots(std::shared_ptr<DriverRun> run, Nanos wall) {
  while (run->row_.jobserver == Jobserver::kShared && run->parent_) {
    run = run->parent_;
  }
  run->slots_time_ += wall;
  return run;
}

}  // namespace phaseprof
