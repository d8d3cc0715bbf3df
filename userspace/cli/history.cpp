#include "cli/history.h"

#include <fmt/format.h>

#include "analysis/recording/build_folder.h"
#include "analysis/recording/build_loading.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/table_format.h"
#include "exporters/views/history_views.h"

namespace phaseprof {
namespace {

constexpr size_t kBuildsAtAGlance = 500;

std::vector<KeptBuild> chosen_builds(const ReportArguments& arguments, size_t limit) {
  const Input& input = arguments.input;
  const Filter& filter = input.filter;
  if (!is_state_directory({.file = input.file})) {
    throw Error(fmt::format("only the service keeps builds, and '{}' is not a directory",
                            printable(input.file)),
                "give its state directory, which is usually /var/lib/phaseprof");
  }
  if (!filter.tools.empty() || !filter.phases.empty() || filter.chooses_steps()) {
    throw Error(fmt::format("the view {} is of whole builds", arguments.view),
                "choose among them with --owner, --since and --until");
  }
  limit = input.build == "last" ? 1 : limit;
  const bool has_id = input.build && input.build != "last";
  std::vector<KeptBuild> builds =
      list_builds(input.file, {input.range, filter.owners, has_id ? SIZE_MAX : limit}, input.warn);
  std::erase_if(builds, [&](const KeptBuild& build) { return has_id && build.id != input.build; });
  return builds;
}

}  // namespace

void report_builds(const ReportArguments& arguments, Sink& out) {
  const TableFormat format = table_format(arguments.format);
  const bool is_glance = format == TableFormat::kText && arguments.limit == SIZE_MAX;
  std::vector<KeptBuild> builds =
      chosen_builds(arguments, is_glance ? kBuildsAtAGlance + 1 : arguments.limit);
  if (format == TableFormat::kJson) {
    write_builds_json(builds, out);
    return;
  }
  const bool has_older = is_glance && builds.size() > kBuildsAtAGlance;
  builds.resize(builds.size() - (has_older ? 1 : 0));
  Table table = builds_view(builds, format);
  if (has_older) {
    table.notes.emplace_back(
        "There are older builds. Give --limit, --until or --owner to see them.");
  }
  write_table(table, format, out);
}

void report_trend(const ReportArguments& arguments, Sink& out) {
  const std::vector<KeptBuild> builds = chosen_builds(arguments, SIZE_MAX);
  std::vector<TrendRow> rows =
      find_trend(builds, arguments.by, arguments.every, [&arguments](const KeptBuild& build) {
        return read_kept_causes(arguments.input.file, build.id);
      });
  if (rows.empty() && !builds.empty()) {
    throw Error(fmt::format("no build has the label '{}'", printable(arguments.by)),
                "choose directory, user, driver, or a label from the service's config");
  }
  rows.resize(std::min(rows.size(), arguments.limit));
  const TableFormat format = table_format(arguments.format);
  write_table(trend_view(rows, format), format, out);
}

}  // namespace phaseprof
