// The kernel releases a dead process's files in rounds: first those that had descriptors, then
// those that only these held, and so on. A BPF link goes in the first round, and the perf event
// behind it in the second. A file that waits in a socket, which waits in another, goes in the
// third.
#include "probes/late_closing.h"

#include <sys/socket.h>

#include <array>

#include "sandbox/messages.h"

namespace phaseprof {
namespace {

Fd put_in_socket(const Fd& file) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return {};
  }
  const Fd sender(ends[0]);
  Fd holder(ends[1]);
  return send_message(sender.get(), {}, {}, std::array{file.get()}) ? std::move(holder) : Fd();
}

}  // namespace

Fd keep_open_past_probes(const Fd& file) {
  const Fd inner = put_in_socket(file);
  return inner ? put_in_socket(inner) : Fd();
}

}  // namespace phaseprof
