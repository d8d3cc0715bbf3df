// The views of the builds that the service has kept.
#pragma once

#include "analysis/history/trend.h"
#include "exporters/encoding/table.h"

namespace phaseprof {

Table builds_view(const std::vector<KeptBuild>& builds, TableFormat format);
// Writes that table as JSON a row at a time, which is far quicker for a long list.
void write_builds_json(const std::vector<KeptBuild>& builds, Sink& out);
Table trend_view(const std::vector<TrendRow>& rows, TableFormat format);

// A sentence, as in "CPU time rose from 10.0 s to 15.0 s at build ...".
std::string change_text(const TrendChange& change);

}  // namespace phaseprof
