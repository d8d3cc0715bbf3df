#include "exporters/views/summary_markdown.h"

#include <fmt/format.h>

#include "exporters/encoding/table.h"
#include "exporters/encoding/units.h"
#include "exporters/views/summary_lines.h"

namespace phaseprof {

void write_summary_markdown(const Summary& summary, Sink& out) {
  const char* outcome = summary.exit_status == 0 ? "The build passed in" : "The build failed after";
  out << fmt::format("### {} {}\n\n", summary.exit_status ? outcome : "Recorded for",
                     seconds_text(to_seconds(Nanos(summary.wall_ns.value_or(0)))));
  Table lines{{{"", " "}, {"", "Summary"}}};
  for (const SummaryLine& line : summary_lines(summary, SIZE_MAX)) {
    if (line.section != SummaryLine::Section::kSlowest) {
      lines.rows.push_back({Verbatim{line.heading}, line.text});
    }
  }
  write_table(lines, TableFormat::kMarkdown, out);
  if (!summary.build.slowest.empty()) {
    out << "\n";
    const auto fields = [](const StepRow& step) {
      return Fields{{{"name", "Slowest steps"}, step.name},
                    {{"wall_seconds", "Wall"}, to_seconds(step.wall)},
                    {{"cpu_seconds", "CPU"}, seconds_of(step.cpu_ns)},
                    {{"peak_rss_bytes", "Peak RSS"}, step.peak_rss_bytes}};
    };
    write_table(tabulate(summary.build.slowest, fields), TableFormat::kMarkdown, out);
  }
}

}  // namespace phaseprof
