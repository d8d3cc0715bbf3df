#include "exporters/page/page_writer.h"

namespace phaseprof {

PageWriter::PageWriter(const Selection& shown) : selection(shown), recording(shown.recording()) {
  for (const StepRow* step : selection.steps()) {
    steps(step->id);
  }
  for (const ExecRow* exec : selection.execs()) {
    programs(exec->id);
  }
}

void PageWriter::write_rows(std::string_view name, const Table& table) {
  json.objects(name, table.rows, [&](const std::vector<Cell>& row) {
    for (size_t at = 0; at < row.size(); ++at) {
      if (!table.columns[at].key.empty()) {
        json.key(table.columns[at].key).verbatim(json_of(row[at]));
      }
    }
  });
}

}  // namespace phaseprof
