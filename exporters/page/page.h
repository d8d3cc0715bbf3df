#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/recording/selection.h"
#include "sandbox/sandbox_client.h"

namespace phaseprof {

struct PageOptions {
  struct Range {
    std::string since;
    std::string until;
  };

  // Set when the service serves the page, which then has a form for choosing another time range.
  std::optional<Range> range;
  std::vector<std::string> warnings;
  // Disassembles the hot functions. If it is null, a sandbox is started for the purpose.
  SandboxClient* sandbox = nullptr;
};

// Returns a self-contained HTML page. The recording should have been loaded with all its parts.
std::string page_html(const Selection& selection, const PageOptions& options = {});

}  // namespace phaseprof
