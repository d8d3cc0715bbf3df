// Decides how much of the limited supply of series a tool deserves.
//
// A test suite can run thousands of differently named programs, and each name would take about 40
// series. Series cannot be taken back without making totals fall, so they are rationed as they are
// given out: the more a name has been used lately, the further it may fill the supply. There is
// then always room left for a tool that is used more, and for the build tools, whenever they come.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <optional>
#include <string>

#include "model/batch.h"

namespace phaseprof {

// One thread at a time may use it.
class ToolRanking {
 public:
  // Says whether a name is that of a compiler, a linker, a build driver or the like.
  using IsBuildTool = std::function<bool(const std::string&)>;

  explicit ToolRanking(IsBuildTool is_build_tool) : is_build_tool_(std::move(is_build_tool)) {}

  void observe(const Batch& batch, Nanos time);

  // The tool gets new series only while all the rationed tools together hold less than this share
  // of the limit. Returns nothing for a build tool, which is not rationed.
  std::optional<double> share_for(const std::string& tool) const;

 private:
  struct Use {
    double runs = 0;
    double cpu_seconds = 0;       // Of the runs that have ended.
    double longest_open_cpu = 0;  // Of one that has not, so that a daemon rises too.
    bool has_phases = false;
    bool is_build_tool = false;
  };

  Use& use_of(const ExecRow& exec);
  void halve();

  IsBuildTool is_build_tool_;
  absl::flat_hash_map<std::string, Use> uses_;
  std::optional<Nanos> last_halving_;
};

}  // namespace phaseprof
