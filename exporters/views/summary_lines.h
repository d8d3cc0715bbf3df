// The summary in words, for a terminal and for the page.
#pragma once

#include <string>
#include <vector>

#include "analysis/totals/summary.h"

namespace phaseprof {

struct SummaryLine {
  enum class Section : uint8_t {
    kRun,
    kVerdict,
    kMemory,
    kQuality,
    kWarning,
    kCpu,
    kCause,
    kSlowest
  };

  Section section = Section::kRun;
  std::string heading;
  std::string text;
};

// To fit in `max_lines`, it drops the slowest steps' lines first, then causes, then all
// warnings but one, and then the lesser findings about the build.
std::vector<SummaryLine> summary_lines(const Summary& summary, size_t max_lines);

}  // namespace phaseprof
