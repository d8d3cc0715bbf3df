// The kernel releases a dead process's files in rounds: first the files that had descriptors, then
// the files that only those kept open, and so on. A file that was sent over a socket and never
// received is kept open by that socket, and so is released one round after it.
#include "gate/late_closing.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "base/error.h"
#include "ipc/messages.h"

namespace phaseprof {

Fd close_one_round_later(const Fd& file) {
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  const Fd sender(ends[0]);
  Fd holder(ends[1]);
  if (!holder || !send_message(sender.get(), {}, {}, std::array{file.get()})) {
    throw system_error("cannot put a descriptor into a socket", errno);
  }
  return holder;
}

}  // namespace phaseprof
