#include <unistd.h>

#include "cli/commands.h"
#include "cli/table_format.h"
#include "exporters/detail_views.h"

namespace phaseprof {

int run(const AnnotateArguments& arguments) {
  const Recording recording = load(arguments.input);
  const HotFunction function =
      find_hot_function(Selection(recording, arguments.input.filter), arguments.function);
  Parser parser;
  Sink out(STDOUT_FILENO, "standard output");
  write_table(annotation_view(function, annotate(recording, function, parser)),
              table_format(arguments.format), out);
  out.flush();
  return 0;
}

}  // namespace phaseprof
