// An HTTP server that slow clients cannot stall.
//
// Anybody on the host can connect to the service. If a thread waited for each client, a few dozen
// clients that send or read a byte a second would take every thread, and scrapes would stop. So one
// thread runs libmicrohttpd's event loop for all the sockets, and disconnects clients that exceed
// their limits. A request gets a thread of its own only while the handler works on it.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "base/clock.h"
#include "base/fd.h"
#include "service/http_message.h"

struct MHD_Connection;
struct MHD_Daemon;

namespace phaseprof {

// What clients may cost the server. Each time is a total, however the bytes trickle.
struct HttpLimits {
  size_t request_bytes = 8192;
  Nanos request_time = std::chrono::seconds(5);
  // An answer may take this long, plus the time that its size takes at `least_bytes_per_second`.
  Nanos answer_time = std::chrono::seconds(10);
  size_t least_bytes_per_second = size_t{64} << 10;
  // Past either of these, the client that has kept the server waiting longest is disconnected.
  size_t connections = 256;
  size_t answer_bytes = size_t{32} << 20;
};

class HttpServer {
 public:
  // Gets GET and HEAD requests, on several threads at once.
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  // Throws if it cannot listen there.
  HttpServer(const std::string& address, Handler handler, const HttpLimits& limits = {});
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  // Waits for the handlers that are running.
  ~HttpServer();

  // With the port that it got, if it asked for port 0.
  const std::string& address() const { return address_; }

 private:
  struct Client {
    enum class Stage : uint8_t { kReading, kHandling, kWriting, kDisconnected };

    int socket = -1;  // The library owns it.
    Stage stage = Stage::kReading;
    Nanos stage_start{};
    Nanos deadline = Nanos::max();
    size_t answer_bytes = 0;
    HttpResponse answer;  // The handler's thread owns it until `is_answered` is set.
    std::atomic<bool> is_answered = false;
    std::jthread handler;

    void enter(Stage next, Nanos allowed = Nanos::max());
    void disconnect();
  };

  // All of these run on the polling thread.
  void poll_once();
  void on_connected(MHD_Connection* connection);
  bool on_request(MHD_Connection* connection, const char* path, std::string_view method);
  void start_handler(MHD_Connection* connection, Client& client, const char* path);
  bool send_answer(MHD_Connection* connection, Client& client, HttpResponse answer);
  bool has_too_many_answer_bytes() const;
  void disconnect_slowest(bool only_with_answer);

  Handler handler_;
  HttpLimits limits_;
  std::string address_;
  Wakeup wakeup_;
  std::atomic<bool> is_stopping_ = false;
  std::map<MHD_Connection*, Client> clients_;
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon_;
  std::jthread poller_;
};

}  // namespace phaseprof
