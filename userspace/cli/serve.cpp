#include "cli/commands.h"
#include "cli/messages.h"
#include "service/service.h"

namespace phaseprof {

int run(const ServeArguments& arguments) {
  if (arguments.check) {
    read_config(arguments.source);
    say("the config is good");
  } else {
    serve(arguments.source, say);
  }
  return 0;
}

}  // namespace phaseprof
