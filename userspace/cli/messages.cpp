#include "cli/messages.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/fd.h"

namespace phaseprof {

void say(std::string_view text) {
  write_all(STDERR_FILENO, fmt::format("phaseprof: {}\n", text));
}

bool can_show_progress() {
  const char* terminal = secure_getenv("TERM");
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return isatty(STDERR_FILENO) != 0 && (foreground < 0 || foreground == getpgrp()) &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

void show_progress(std::string_view text) {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  const size_t columns = size.ws_col > 0 ? size.ws_col : 80;
  text = text.substr(0, columns - 1);
  // At the right-hand end of the cursor's line, and back again.
  write_all(STDERR_FILENO, fmt::format("\0337\033[{}G{}\0338", columns - text.size(), text));
}

void clear_progress() {
  write_all(STDERR_FILENO, "\033[K");
}

}  // namespace phaseprof
