#include "capture/requirements.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/record_worker.h"
#include "service/service.h"
#include "service/target_watch.h"
#include "socket/server.h"

namespace phaseprof {

int run(const ServeArguments& arguments) {
  if (arguments.check) {
    const Config config = read_config(arguments.source);
    std::vector<std::string> warnings = config.warnings;
    // This is no error, since the service waits for its cgroup.
    if (const TargetWatch target(config.cgroup); !target.is_present()) {
      warnings.push_back(target.absence_text());
    }
    for (const std::string& warning : warnings) {
      say("warning: " + warning);
    }
    say(warnings.empty() ? "the config is good" : "the config can be used, but see the warnings");
  } else {
    std::optional<SocketServer> socket;
    if (arguments.socket) {
      require_privilege();
      socket.emplace(*arguments.socket, worker_arguments(read_config(arguments.source)), say);
    }
    serve(arguments.source, say);
  }
  return 0;
}

}  // namespace phaseprof
