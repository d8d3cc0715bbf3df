#pragma once

#include <poll.h>

#include <optional>
#include <string>

#include "base/clock.h"
#include "base/fd.h"
#include "service/http_message.h"

namespace phaseprof {

// What clients may cost the server. Each time is for a whole stage, however the bytes trickle.
struct HttpLimits {
  size_t request_bytes = 8192;
  Nanos request_time = std::chrono::seconds(5);
  // An answer may take this long, plus the time that its size takes at `least_bytes_per_second`.
  Nanos answer_time = std::chrono::seconds(10);
  size_t least_bytes_per_second = size_t{64} << 10;
  Nanos closing_time = std::chrono::seconds(2);
  // Past either of these, the client that has been quiet for the longest is disconnected.
  size_t connections = 256;
  size_t answer_bytes = size_t{32} << 20;
};

// One client's socket, from its request to the end of the answer. No method ever blocks.
// The server's polling thread owns it.
class HttpConnection {
 public:
  enum class Stage : uint8_t {
    kReading,   // The request's head has not all come.
    kHandling,  // The server is working on the answer, so the client has no deadline.
    kWriting,
    // The answer is sent. Closing a socket with unread bytes, such as a request's body, resets it
    // and can destroy the answer, so those bytes are read and dropped until the client closes.
    kClosing,
    kClosed,
  };

  HttpConnection(Fd socket, const HttpLimits& limits);

  Stage stage() const { return stage_; }
  pollfd poll_request() const;
  Nanos deadline() const { return deadline_; }
  Nanos last_activity() const { return last_activity_; }
  size_t answer_bytes() const { return stage_ == Stage::kWriting ? buffer_.size() : 0; }

  // Reads or writes what the socket allows. Returns the request when it has just become complete,
  // and the caller must then call answer(). A bad request is answered here.
  std::optional<HttpRequest> advance();
  void answer(std::string bytes);
  // Closes at once. An answer that is only partly written is dropped.
  void disconnect();

 private:
  std::string receive();
  std::optional<HttpRequest> read_request();
  void write_answer();
  void enter(Stage stage, Nanos deadline);

  Fd socket_;
  const HttpLimits& limits_;
  Stage stage_ = Stage::kReading;
  Nanos deadline_;
  Nanos last_activity_ = now();
  std::string buffer_;  // First the request, and then the answer.
  size_t sent_ = 0;
};

}  // namespace phaseprof
