#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/comparison/comparison.h"
#include "analysis/history/trend.h"
#include "analysis/recording/input.h"
#include "sandbox/sandbox_client.h"

namespace phaseprof {

struct PageOptions {
  struct Range {
    // As they were asked for, which may be as ages.
    std::string since;
    std::string until;
    // As clock times that will choose the same windows whenever they are asked for. They are empty
    // if there is no window to show.
    std::string lasting_since;
    std::string lasting_until;
  };

  struct Base {
    const Comparison* comparison = nullptr;
    const Selection* selection = nullptr;  // Only its steps are shown.
  };

  struct History {
    std::string search;
    std::string by;  // The label that groups the trend.
    std::string every;
    std::vector<KeptBuild> builds;
    bool has_older = false;  // More builds match than are listed.
    std::vector<TrendRow> trend;
  };

  // The service serves the page, which then links to the list of builds.
  bool is_of_service = false;
  // Set to show the service's builds in place of a recording.
  std::optional<History> history;
  // Set for the service's windows. The page then has a form for choosing another time range.
  std::optional<Range> range;
  std::vector<std::string> warnings;
  // Disassembles the hot functions. If it is null, a sandbox is started for the purpose.
  SandboxClient* sandbox = nullptr;
  // Set to show the recording beside an earlier one.
  std::optional<Base> base;
  // Why there is no recording to show, if there is none.
  std::string problem;
};

// Reads all that the page shows.
Recording load_for_page(const Input& input);

// Returns a self-contained HTML page.
std::string page_html(const Selection& selection, const PageOptions& options = {});

}  // namespace phaseprof
