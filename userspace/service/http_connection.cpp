#include "service/http_connection.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <cerrno>

namespace phaseprof {

HttpConnection::HttpConnection(Fd socket, const HttpLimits& limits)
    : socket_(std::move(socket)), limits_(limits), deadline_(now() + limits.request_time) {}

pollfd HttpConnection::poll_request() const {
  pollfd request{stage_ == Stage::kHandling ? -1 : socket_.get(), POLLIN, 0};
  if (stage_ == Stage::kWriting) {
    request.events = POLLOUT;
  }
  return request;
}

void HttpConnection::enter(Stage stage, Nanos deadline) {
  stage_ = stage;
  deadline_ = deadline;
  last_activity_ = now();
  std::string().swap(buffer_);
  if (stage == Stage::kClosed) {
    socket_.reset();
  }
}

std::string HttpConnection::receive() {
  std::string bytes(limits_.request_bytes, '\0');
  const ssize_t count = recv(socket_.get(), bytes.data(), bytes.size(), 0);
  if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) {
    enter(Stage::kClosed, Nanos::max());
  }
  bytes.resize(std::max<ssize_t>(count, 0));
  return bytes;
}

std::optional<HttpRequest> HttpConnection::read_request() {
  const std::string bytes = receive();
  if (bytes.empty()) {
    return std::nullopt;
  }
  buffer_ += bytes;
  last_activity_ = now();
  const auto head = find_request_head(std::string_view(buffer_).substr(0, limits_.request_bytes));
  if (!head && buffer_.size() < limits_.request_bytes) {
    return std::nullopt;
  }
  std::optional<HttpRequest> request = head ? parse_request(*head) : std::nullopt;
  if (request) {
    enter(Stage::kHandling, Nanos::max());
  } else {
    answer(format_response({}, {400, fmt::format("send an HTTP/1.1 request of at most {} bytes\n",
                                                 limits_.request_bytes)}));
  }
  return request;
}

void HttpConnection::answer(std::string bytes) {
  const std::chrono::seconds for_its_size(bytes.size() / limits_.least_bytes_per_second);
  enter(Stage::kWriting, now() + limits_.answer_time + for_its_size);
  buffer_ = std::move(bytes);
  write_answer();
}

void HttpConnection::write_answer() {
  const ssize_t count =
      send(socket_.get(), buffer_.data() + sent_, buffer_.size() - sent_, MSG_NOSIGNAL);
  if (count < 0) {
    if (errno != EAGAIN && errno != EINTR) {
      disconnect();
    }
    return;
  }
  sent_ += count;
  last_activity_ = now();
  if (sent_ == buffer_.size()) {
    shutdown(socket_.get(), SHUT_WR);
    enter(Stage::kClosing, now() + limits_.closing_time);
  }
}

std::optional<HttpRequest> HttpConnection::advance() {
  if (stage_ == Stage::kReading) {
    return read_request();
  }
  if (stage_ == Stage::kWriting) {
    write_answer();
  } else if (stage_ == Stage::kClosing) {
    receive();
  }
  return std::nullopt;
}

// The end of an answer that has all been handed to the kernel is left for it to deliver.
void HttpConnection::disconnect() {
  if (stage_ == Stage::kWriting) {
    const linger reset{.l_onoff = 1, .l_linger = 0};
    setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
  }
  enter(Stage::kClosed, Nanos::max());
}

}  // namespace phaseprof
