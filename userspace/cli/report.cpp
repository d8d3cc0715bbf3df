#include <unistd.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/table_format.h"
#include "exporters/benchmark_text.h"
#include "exporters/summary_view.h"
#include "exporters/views.h"

namespace phaseprof {
namespace {

Table view_named(std::string_view name, const Selection& selection) {
  if (name == "phases") {
    return phases_view(selection);
  }
  return name == "processes" ? processes_view(selection) : functions_view(selection);
}

}  // namespace

int run(const ReportArguments& arguments) {
  const Recording recording = load_recording_or_windows(arguments.file, arguments.range, say);
  const Selection selection(recording, arguments.filter);
  Sink out(STDOUT_FILENO, "standard output");
  if (arguments.format == "bench") {
    write_benchmark_text(selection, out);
  } else if (arguments.view == "summary") {
    write_summary(summarize(selection), table_format(arguments.format), out);
  } else {
    Table table = view_named(arguments.view, selection);
    table.rows.resize(std::min(table.rows.size(), arguments.limit.value_or(table.rows.size())));
    write_table(table, table_format(arguments.format), out);
  }
  out.flush();
  return 0;
}

}  // namespace phaseprof
