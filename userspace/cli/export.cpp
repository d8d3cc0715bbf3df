#include <unistd.h>

#include "base/error.h"
#include "base/output_file.h"
#include "cli/caller.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "exporters/flame_graph.h"
#include "exporters/folded.h"
#include "exporters/pprof.h"

namespace phaseprof {

int run(const ExportArguments& arguments) {
  const Recording recording = load_recording_or_windows(arguments.file, arguments.range, say);
  const Selection selection(recording, arguments.filter);
  std::optional<OutputFile> file;
  if (arguments.output && arguments.output != "-") {
    require_different_files(arguments.file, *arguments.output);
    file.emplace(*arguments.output, sudo_account());
  } else if (arguments.format == "pprof" && isatty(STDOUT_FILENO) != 0) {
    throw Error("a pprof profile is not text", "give -o FILE, or redirect the output");
  }
  Sink out(file ? file->descriptor() : STDOUT_FILENO, file ? file->path() : "standard output");
  if (arguments.format == "folded") {
    write_folded(selection, out);
  } else if (arguments.format == "pprof") {
    write_pprof(selection, out);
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
