#include <unistd.h>

#include "cli/commands.h"
#include "cli/table_format.h"
#include "exporters/views/detail_views.h"

namespace phaseprof {

int run(const AnnotateArguments& arguments) {
  const Recording recording = load_input(arguments.input);
  const HotFunction function =
      find_hot_function(Selection(recording, arguments.input.filter), arguments.function);
  SandboxClient sandbox;
  Sink out(STDOUT_FILENO, "standard output");
  write_table(annotation_view(function, annotate(recording, function, sandbox)),
              table_format(arguments.format), out);
  out.flush();
  return 0;
}

}  // namespace phaseprof
