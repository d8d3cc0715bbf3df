// `record` without root: the service records the command, and this process writes the outputs.
#pragma once

#include "cli/caller.h"
#include "cli/commands.h"

namespace phaseprof {

// Whether this process cannot load BPF programs itself.
bool needs_service();

// Returns the command's exit status, even if the service is absent, refuses or dies. Throws before
// the command starts if an option needs root.
int record_through_service(const RecordArguments& arguments, const Caller& caller);

}  // namespace phaseprof
