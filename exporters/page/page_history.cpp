// The service's builds, as `report builds` and `report trend` give them.
#include <set>

#include "exporters/page/page_parts.h"
#include "exporters/views/history_views.h"

namespace phaseprof {

void write_page_history(PageWriter& page, const PageOptions& options) {
  if (!options.history) {
    return;
  }
  const PageOptions::History& history = *options.history;
  std::set<std::string> labels = {"directory", "driver", "user", history.by};
  for (const KeptBuild& build : history.builds) {
    for (const auto& [label, value] : build.owner) {
      labels.insert(label);
    }
  }
  JsonWriter& json = page.json;
  json.key("history").open('{').field("search", history.search).field("by", history.by);
  json.field("every", history.every).field("hasOlder", history.has_older);
  json.column("labels", labels, std::identity());
  json.column("warnings", options.warnings, std::identity());
  page.write_rows("builds", builds_view(history.builds, TableFormat::kJson));
  json.column("groups", history.builds,
              [&history](const KeptBuild& build) { return build.label(history.by); });
  page.write_rows("trend", trend_view(history.trend, TableFormat::kJson));
  json.column("changes", history.trend,
              [](const TrendRow& row) { return row.change ? change_text(*row.change) : ""; });
  json.close('}');
}

}  // namespace phaseprof
