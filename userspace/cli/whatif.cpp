#include <unistd.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/table_format.h"
#include "exporters/views/graph_views.h"

namespace phaseprof {

int run(const WhatIfArguments& arguments) {
  if (is_state_directory(arguments.input)) {
    throw Error("whatif replays one build, not the service's windows",
                "choose one with --build, or give a file that phaseprof record wrote");
  }
  if (!arguments.input.build && !arguments.input.filter.is_empty()) {
    throw Error("whatif replays a whole build, so --owner can only help --build to choose one",
                "leave it out, or add --build last");
  }
  const bool touches = !arguments.question.touched.empty();
  const Recording recording = load_input(arguments.input, {.programs = false,
                                                           .samples = false,
                                                           .phases = false,
                                                           .step_files = touches,
                                                           .outlives_windows = !touches});
  Sink out(STDOUT_FILENO, "standard output");
  write_prediction(predict(recording, arguments.question), table_format(arguments.format), out);
  out.flush();
  return 0;
}

}  // namespace phaseprof
