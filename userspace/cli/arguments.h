#pragma once

#include <variant>

#include "cli/commands.h"

namespace phaseprof {

// A number is an exit status: help, the version or a usage error has been printed.
using Invocation = std::variant<int, RecordArguments, ReportArguments, ExportArguments,
                                WhatIfArguments, AnnotateArguments, DiffArguments, ViewArguments,
                                MarkersArguments, ServeArguments, DoctorArguments>;

Invocation parse_arguments(int count, const char* const* words);

}  // namespace phaseprof
