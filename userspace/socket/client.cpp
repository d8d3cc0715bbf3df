#include "socket/client.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.h"
#include "base/text.h"
#include "socket/endpoints.h"
#include "socket/protocol.h"

namespace phaseprof {
namespace {

constexpr Nanos kGreetingTime = std::chrono::seconds(5);

}  // namespace

ServiceConnection::ServiceConnection(std::string path, RecordRequest request)
    : path_(std::move(path)), request_(std::move(request)), socket_(make_packet_socket()) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw system_error("cannot create a pipe", errno);
  }
  problem_reader_ = Fd(ends[0]);
  problem_writer_ = Fd(ends[1]);
}

std::string ServiceConnection::send_request() const {
  const Nanos deadline = now() + kGreetingTime;
  if (!connect_to(socket_, path_, kGreetingTime)) {
    const std::string reason = errno_text(errno);
    return fmt::format(
        "recording needs root's privileges or the service, which cannot be reached at '{}': {}; "
        "run it with sudo, or start the service",
        printable(path_), reason);
  }
  const std::optional<Packet> greeting = receive_packet(socket(), deadline);
  if (!greeting || greeting->kind != PacketKind::kGreeting) {
    return greeting && greeting->kind == PacketKind::kFailure
               ? printable(greeting->body)
               : fmt::format("the service at '{}' does not answer; restart it, or use sudo",
                             printable(path_));
  }
  // If this fails the service has hung up, and the parent reads why.
  send_packet(socket(), PacketKind::kRequest, request_text(request_), deadline);
  return {};
}

void ServiceConnection::ask() {
  write_all(problem_writer_.get(), send_request());
  problem_writer_.reset();
}

void ServiceConnection::wait_until_asked() {
  problem_writer_.reset();
  const std::string problem = read_rest(problem_reader_.get(), kMaxPacketBytes);
  if (!problem.empty()) {
    throw Error(problem);
  }
}

}  // namespace phaseprof
