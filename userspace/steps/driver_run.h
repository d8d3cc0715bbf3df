#pragma once

#include <memory>
#include <optional>

#include "model/driver_rows.h"
#include "model/events.h"
#include "steps/tool_use.h"

namespace phaseprof {

// What all the steps under one outermost build tool share.
struct Build {
  // Step names are relative to this directory, which is where the build's first command ran.
  std::string directory;
  bool has_driver = false;
};

// One run of a build driver, such as make or cargo: its job slots, and the work that it does
// outside of its steps.
class DriverRun {
 public:
  static constexpr int kMaxDepth = 64;

  // What the first program of one of the driver's children is for.
  enum class Errand : uint8_t {
    kStep,
    kShellCall,  // make's `$(shell ...)`.
    kProbe,      // A question about the system, which may fail by design.
  };

  // `parent` is the nearest driver above this one, and may be null. `surroundings` is null if the
  // driver was already running.
  DriverRun(DriverRow row, const ToolUse& use, const Surroundings* surroundings,
            std::shared_ptr<DriverRun> parent);

  // Looks at a command that the driver has started, and learns from it.
  Errand note_command(std::span<const std::string> arguments, const Surroundings& surroundings);
  // Returns the name of the test that a command runs. It is empty for a test whose name is unknown,
  // and there is no value if the command is not a test.
  std::optional<std::string> find_test(std::span<const std::string> arguments);
  // A server has no -j of its own. It runs as many steps as its latest client asked for.
  void take_slots_from(const DriverRun& client);
  void add_chore(Errand errand, Nanos wall, Measure cpu_ns);
  // Charges a step's time to the driver whose slots it used, which is this one unless it shares a
  // jobserver. Returns that driver.
  static std::shared_ptr<DriverRun> charge_slots(std::shared_ptr<DriverRun> run, Nanos wall);

  DriverRow& row() { return row_; }
  const DriverHabits& habits() const { return habits_; }
  const std::string& output() const { return output_; }
  const std::string& directory() const { return directory_; }
  bool is_server() const { return is_server_; }
  Nanos slots_time() const { return slots_time_; }
  int64_t commands() const { return commands_; }

 private:
  void note_recipe_flags(std::string_view makeflags);

  DriverRow row_;
  DriverHabits habits_;
  std::string output_;  // What `go build -o` names.
  std::string directory_;
  bool is_server_ = false;
  std::shared_ptr<DriverRun> parent_;
  int depth_ = 0;
  TargetOrder targets_;
  TestNames tests_;
  int test_listings_ = 0;
  int64_t commands_ = 0;
  Nanos slots_time_{};
};

}  // namespace phaseprof
