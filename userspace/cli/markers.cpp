#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/commands.h"
#include "cli/table_format.h"
#include "probes/survey.h"

namespace phaseprof {
namespace {

Cell or_none(const std::string& text) {
  return text.empty() ? Cell() : Cell(text);
}

Fields fields_of(const Finding& finding) {
  return {{{"source"}, finding.source},
          {{"use"}, finding.use},
          {{"phase"}, or_none(finding.phase)},
          {{"category"}, or_none(finding.category)},
          {{"function"}, or_none(finding.function)},
          {{"binary"}, finding.binary},
          {{"problem"}, or_none(finding.problem)}};
}

void write_markers(const std::vector<Finding>& markers, Sink& out) {
  if (markers.empty()) {
    out << "No preset matches it, and it has no phaseprof.h markers.\n";
    return;
  }
  const Table table = tabulate(markers, [](const Finding& finding) {
    return Fields{{{"", "FROM"}, finding.source},
                  {{"", "KIND"}, finding.use},
                  {{"", "PHASE"}, finding.phase},
                  {{"", "IN"}, std::string(base_name(finding.binary))},
                  {{"", "FUNCTION"}, finding.problem.empty() ? finding.function : finding.problem}};
  });
  write_table(table, TableFormat::kText, out);
}

// Names are given whole, as they are to be copied into a flag.
void write_functions(const std::vector<Finding>& functions, Sink& out) {
  out << (functions.empty() ? "\nNo function matches; * stands for any text.\n"
                            : "\nCAN BE      FUNCTION\n");
  for (const Finding& finding : functions) {
    out << finding.use << std::string(12 - finding.use.size(), ' ') << finding.function
        << (finding.problem.empty() ? "" : "  (" + finding.problem + ")") << "\n";
  }
}

}  // namespace

int run(const MarkersArguments& arguments) {
  const Caller caller = find_caller();
  const std::string& name = arguments.binary;
  const bool is_path = name.find('/') != std::string::npos || access(name.c_str(), F_OK) == 0;
  const std::string path = is_path ? name : find_command(name, caller);
  std::vector<Finding> markers = survey_markers(path, caller.places());
  const std::vector<Finding> functions = survey_functions(path, arguments.glob.value_or("*"));
  Sink out(STDOUT_FILENO, "standard output");
  if (const TableFormat format = table_format(arguments.format); format == TableFormat::kText) {
    write_markers(markers, out);
    write_functions(functions, out);
  } else {
    markers.insert(markers.end(), functions.begin(), functions.end());
    write_table(tabulate(markers, fields_of), format, out);
  }
  out.flush();
  return 0;
}

}  // namespace phaseprof
