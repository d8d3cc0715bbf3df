#pragma once

#include "cli/caller.h"
#include "cli/command.h"
#include "cli/commands.h"
#include "pipeline/pipeline.h"

namespace phaseprof {

// Checks `record`'s target, markers and rate, and says what the pipeline is to do with them.
PipelineOptions pipeline_options(const RecordArguments& arguments, const Caller& caller,
                                 const Command* command);

// For the summary. A command's arguments may hold secrets, so only its program is named.
std::string describe_target(const RecordArguments& arguments);

}  // namespace phaseprof
