// A finished build as JSON lines, for a log shipper to carry to a database.
#pragma once

#include <map>
#include <string>

#include "analysis/history/build_tally.h"

namespace phaseprof {

// The lines of each table: "builds", "steps" and "causes". Their keys are the columns of
// exporters/clickhouse/schema.sql. Every value is flat, so that any database can take them.
std::map<std::string, std::string> json_lines_of(const FinishedBuild& build,
                                                 const std::string& host);

}  // namespace phaseprof
