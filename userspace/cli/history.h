// The views of `report` that read the service's list of builds.
#pragma once

#include "base/sink.h"
#include "cli/commands.h"

namespace phaseprof {

void report_builds(const ReportArguments& arguments, Sink& out);
void report_trend(const ReportArguments& arguments, Sink& out);

}  // namespace phaseprof
