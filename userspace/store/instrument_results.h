// Reads what libphaseprof-instrument leaves: a line of JSON for each process.
#pragma once

#include <string>

#include "model/rows.h"

namespace phaseprof {

bool is_instrument_result(int descriptor);

// Gives calls, counters, facts and warnings, with the functions that the result itself excludes
// left out. Ids start after `last_id`. A line that cannot be read is left out with a warning; if
// none can, it throws. `name` is for messages.
Rows read_instrument_result(int descriptor, const std::string& name, CallId last_id = {});

}  // namespace phaseprof
