#include <unistd.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/table_format.h"
#include "exporters/views/graph_views.h"

namespace phaseprof {

int run(const WhatIfArguments& arguments) {
  if (is_state_directory({.file = arguments.file})) {
    throw Error("whatif replays one build, not the service's windows",
                "give a file that phaseprof record wrote");
  }
  const Recording recording =
      load_recording(arguments.file, {.programs = false,
                                      .samples = false,
                                      .phases = false,
                                      .step_files = !arguments.question.touched.empty()});
  Sink out(STDOUT_FILENO, "standard output");
  write_prediction(predict(recording, arguments.question), table_format(arguments.format), out);
  out.flush();
  return 0;
}

}  // namespace phaseprof
