#include "exporters/views/history_views.h"

#include <fmt/format.h>

#include "analysis/causes/cause_totals.h"
#include "base/text.h"
#include "exporters/encoding/json_writer.h"
#include "exporters/encoding/units.h"
#include "exporters/views/views.h"

namespace phaseprof {
namespace {

Cell status_cell(const KeptBuild& build) {
  const std::string status = build.exit_status ? std::to_string(*build.exit_status) : "";
  return build.is_cut ? status + (status.empty() ? "cut" : ", cut") : status;
}

Fields kept_build_fields(const KeptBuild& build, bool is_for_people) {
  const Nanos start(build.start_unix_ns);
  return {{{"id", "ID"}, Cell(build.id)},
          {{"start_time", "START"}, is_for_people ? clock_text(start) : rfc3339_text(start)},
          {{"wall_seconds", "WALL"}, to_seconds(build.wall)},
          {{"cpu_seconds", "CPU"}, to_seconds(Nanos(build.cpu_ns))},
          {{"peak_concurrent_rss_bytes", "PEAK RSS"}, cell_of(build.peak_rss_bytes)},
          {{"steps", "STEPS"}, build.steps},
          {{"failed_steps"}, build.failed_steps},
          {{"exit_status"}, cell_of(build.exit_status)},
          {{"cut"}, build.is_cut},
          {{"", "STATUS", true}, status_cell(build)},
          {{"bound", "BOUND"}, text_or_unknown(build.bound)},
          {{"driver", "DRIVER"}, text_or_unknown(build.driver)},
          {{"user", "USER"}, build.user},
          {{"directory", "DIRECTORY"}, text_or_unknown(build.directory)},
          {{"owner", "OWNER"}, text_or_unknown(owner_text(build.owner))},
          {{"toolchains"}, text_or_unknown(build.toolchains)},
          {{"cache_hits"}, build.cache_hits},
          {{"cache_misses"}, build.cache_misses}};
}

Cell change_object(const std::optional<TrendChange>& change) {
  if (!change) {
    return {};
  }
  const auto unless_empty = [](const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(text);
  };
  JsonWriter json;
  json.open('{')
      .field("build", change->build.id)
      .field("metric", change->metric)
      .field("before", change->before)
      .field("after", change->after)
      .field("commit", unless_empty(change->build.label("commit")))
      .field("owner", unless_empty(owner_text(change->build.owner)))
      .field("toolchains", unless_empty(change->build.toolchains))
      .field("earlier_toolchains", unless_empty(change->earlier_toolchains))
      .objects("causes", change->causes, [&json](const TrendChange::Cause& cause) {
        json.field("kind", cause_kind_name(cause.kind))
            .field("name", cause.name)
            .field("more_cpu_seconds", cause.more_cpu_seconds);
      });
  return Verbatim{json.close('}').take()};
}

}  // namespace

std::string change_text(const TrendChange& change) {
  const bool is_memory = change.metric.ends_with("_bytes");
  const auto amount = is_memory ? bytes_text : seconds_text;
  const char* time = change.metric == "cpu_seconds" ? "CPU time" : "Wall time";
  std::string text =
      fmt::format("{} {} from {} to {} at build {}", is_memory ? "Peak memory" : time,
                  change.after > change.before ? "rose" : "fell", amount(change.before),
                  amount(change.after), change.build.id);
  if (const std::string commit = change.build.label("commit"); !commit.empty()) {
    text += ", commit " + commit;
  }
  if (!change.earlier_toolchains.empty()) {
    text += fmt::format("; the toolchain was {} and is {}", change.earlier_toolchains,
                        change.build.toolchains);
  }
  for (const TrendChange::Cause& cause : change.causes) {
    text += fmt::format("; {} {} {}{}", cause_kind_name(cause.kind), cause.name,
                        cause.more_cpu_seconds > 0 ? "+" : "-",
                        seconds_text(std::abs(cause.more_cpu_seconds)));
  }
  return text;
}

Table builds_view(const std::vector<KeptBuild>& builds, TableFormat format) {
  const bool is_for_people = format == TableFormat::kText || format == TableFormat::kMarkdown;
  Table table = tabulate(builds, [is_for_people](const KeptBuild& build) {
    return kept_build_fields(build, is_for_people);
  });
  if (builds.empty()) {
    table.notes = {
        "There is no such build. One is listed once the window in which it ended is over."};
  }
  return table;
}

void write_builds_json(const std::vector<KeptBuild>& builds, Sink& out) {
  std::string_view separator;
  out << "[";
  for (const KeptBuild& build : builds) {
    out << std::exchange(separator, ",") << "\n  {";
    std::string_view opening = "\"";
    for (const auto& [column, cell] : kept_build_fields(build, false)) {
      if (!column.key.empty()) {
        out << std::exchange(opening, ", \"") << column.key << "\": " << json_of(cell);
      }
    }
    out << "}";
  }
  out << "\n]\n";
}

Table trend_view(const std::vector<TrendRow>& rows, TableFormat format) {
  const bool is_text = format == TableFormat::kText;
  const bool is_for_people = is_text || format == TableFormat::kMarkdown;
  Table table = tabulate(rows, [&](const TrendRow& row) {
    // A terminal has no room for the whole sentence in a column, so there it goes below the table.
    const std::string change = row.change ? change_text(*row.change) : "";
    return Fields{
        {{"group", "GROUP"}, row.group},
        {{"start_time", "FROM"}, is_for_people ? clock_text(row.start) : rfc3339_text(row.start)},
        {{"builds", "BUILDS"}, row.builds},
        {{"failed_builds", "FAILED"}, row.failed_builds},
        {{"wall_seconds", "WALL"}, cell_of(row.wall_seconds)},
        {{"cpu_seconds", "CPU"}, cell_of(row.cpu_seconds)},
        {{"peak_concurrent_rss_bytes", "PEAK RSS"},
         row.peak_rss_bytes ? Cell(static_cast<int64_t>(*row.peak_rss_bytes)) : Cell()},
        {{"cache_hit_percent", "CACHE HITS %"}, cell_of(row.cache_hit_percent)},
        {{"change"}, change_object(row.change)},
        {{"", "CHANGE"}, text_or_unknown(is_text && row.change ? "see below" : change)}};
  });
  for (const TrendRow& row : rows) {
    if (row.change && is_text) {
      table.notes.push_back(fmt::format("{}: {}.", row.group, change_text(*row.change)));
    }
  }
  return table;
}

}  // namespace phaseprof
