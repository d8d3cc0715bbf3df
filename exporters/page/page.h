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

  std::optional<Range> range;  // Set when the service serves it, which can show another.
  std::vector<std::string> warnings;
  SandboxClient* sandbox = nullptr;  // To decode instructions with. By default one is started.
};

// One file that needs nothing else. The recording should have been loaded with all its parts.
std::string page_html(const Selection& selection, const PageOptions& options = {});

}  // namespace phaseprof
