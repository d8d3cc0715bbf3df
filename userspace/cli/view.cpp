#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "base/signals.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "exporters/page/page.h"
#include "service/listening_socket.h"
#include "service/viewer.h"

namespace phaseprof {

int run(const ViewArguments& arguments) {
  const std::string address = checked_address(arguments.listen);
  std::string page = page_html(Selection(load_for_page(arguments.input), arguments.input.filter));
  const Fd signals = take_over_signals({SIGHUP, SIGINT, SIGTERM}, {SIGPIPE});
  const Viewer viewer(address, std::move(page),
                      [](const std::string& url) { write_all(STDOUT_FILENO, url + "\n"); });
  say("each URL works once, and the next is then printed; Ctrl-C stops");
  pollfd ended{signals.get(), POLLIN, 0};
  TEMP_FAILURE_RETRY(poll(&ended, 1, -1));
  return 0;
}

}  // namespace phaseprof
