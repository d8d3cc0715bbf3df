// A small HTTP server that slow clients cannot stall.
//
// Anybody on the host can connect to the service. If a thread waited for each client, a few dozen
// clients that send or read a byte a second would take every thread, and scrapes would stop. So one
// thread polls all the sockets and waits for none of them. A request gets a thread of its own only
// once it has arrived whole, and only until the handler has returned the answer.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <string>
#include <thread>

#include "service/http_connection.h"
#include "service/listening_socket.h"

namespace phaseprof {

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
  const std::string& address() const { return listener_.address; }

 private:
  struct Client {
    Client(Fd socket, const HttpLimits& limits) : connection(std::move(socket), limits) {}

    HttpConnection connection;
    std::string answer;  // The handler's thread owns it until `is_answered` is set.
    std::atomic<bool> is_answered = false;
    std::jthread handler;
  };

  // All of these run on the polling thread, but for respond().
  void poll_once();
  void accept_clients();
  void start_handler(Client& client, const HttpRequest& request);
  std::string respond(const HttpRequest& request) const;
  void limit_answer_bytes();
  bool disconnect_quietest(bool only_with_answer);

  Handler handler_;
  HttpLimits limits_;
  ListeningSocket listener_;
  Wakeup wakeup_;
  std::atomic<bool> is_stopping_ = false;
  Nanos accept_again_at_{};
  std::list<Client> clients_;
  std::jthread poller_;
};

}  // namespace phaseprof
