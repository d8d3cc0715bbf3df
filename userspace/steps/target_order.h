// The order in which CMake's makefiles build their targets.
//
// CMakeFiles/Makefile2 runs two sub-makes for each target, one after the other. It starts them only
// when every target that this one links to is complete, which it says in rules such as:
//
//   CMakeFiles/app.dir/all: lib/CMakeFiles/core.dir/all
//
// No file joins app's compiles to core, and with -j1 no free slot shows that they wait for it. So
// the rules are read, for the sake of predictions with more jobs.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/ids.h"

namespace phaseprof {

class TargetOrder {
 public:
  TargetOrder() = default;
  explicit TargetOrder(std::string_view makefile);

  // Notes the start of a sub-make for a target, such as "CMakeFiles/app.dir". Returns the earlier
  // sub-makes that it had to wait for, or no value if the makefile has no such target.
  std::optional<std::vector<DriverId>> begin_run(const std::string& target, DriverId run);

 private:
  struct Target {
    std::vector<std::string> prerequisites;
    std::optional<DriverId> latest_run;
  };

  absl::flat_hash_map<std::string, Target> targets_;
};

}  // namespace phaseprof
