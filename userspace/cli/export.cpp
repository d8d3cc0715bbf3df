#include <unistd.h>

#include "base/error.h"
#include "base/output_file.h"
#include "cli/caller.h"
#include "cli/commands.h"
#include "exporters/flame_graph/flame_graph.h"
#include "exporters/folded/folded.h"
#include "exporters/page/page.h"
#include "exporters/pprof/pprof.h"
#include "exporters/trace/trace.h"

namespace phaseprof {

int run(const ExportArguments& arguments) {
  const Parts parts =
      arguments.format == "html" ? kAllParts : Parts{.busy_intervals = arguments.format == "trace"};
  const Recording recording = load(arguments.input, parts);
  const Selection selection(recording, arguments.input.filter);
  std::optional<OutputFile> file;
  if (arguments.output && arguments.output != "-") {
    require_different_files(arguments.input.file, *arguments.output);
    file.emplace(*arguments.output, sudo_account());
  } else if (arguments.format == "pprof" && isatty(STDOUT_FILENO) != 0) {
    throw Error("a pprof profile is not text", "give -o FILE, or redirect the output");
  }
  Sink out(file ? file->descriptor() : STDOUT_FILENO, file ? file->path() : "standard output");
  if (arguments.format == "folded") {
    write_folded(label_stacks(selection), out);
  } else if (arguments.format == "pprof") {
    write_pprof(selection, out);
  } else if (arguments.format == "trace") {
    write_trace(selection, out);
  } else if (arguments.format == "html") {
    out << page_html(selection);
  } else {
    write_flame_graph(selection, out);
  }
  out.flush();
  if (file) {
    file->publish();
  }
  return 0;
}

}  // namespace phaseprof
