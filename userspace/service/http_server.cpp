#include "service/http_server.h"

#include <fmt/format.h>
#include <microhttpd.h>
#include <poll.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "service/http_exchange.h"
#include "service/listening_socket.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

// Room for clients that have been disconnected, and that the library has yet to remove.
constexpr unsigned kSpareConnections = 32;
// The library keeps a request's headers, an index of them and the answer's headers in one pool.
constexpr size_t kMemoryPerRequestByte = 4;

}  // namespace

void HttpServer::Client::enter(Stage next, Nanos allowed) {
  stage = next;
  stage_start = now();
  deadline = allowed == Nanos::max() ? allowed : stage_start + allowed;
}

// The library sees the hang-up and closes the socket, which then drops what it has not sent.
void HttpServer::Client::disconnect() {
  const linger reset{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
  shutdown(socket, SHUT_RDWR);
  answer_bytes = 0;
  enter(Stage::kDisconnected);
}

HttpServer::HttpServer(const std::string& address, Handler handler, const HttpLimits& limits)
    : handler_(std::move(handler)), limits_(limits), daemon_(nullptr, MHD_stop_daemon) {
  const MHD_AccessHandlerCallback request = [](void* self, MHD_Connection* connection,
                                               const char* path, const char* method, const char*,
                                               const char*, size_t*, void**) {
    return static_cast<HttpServer*>(self)->on_request(connection, path, method) ? MHD_YES : MHD_NO;
  };
  const MHD_NotifyConnectionCallback change = [](void* self, MHD_Connection* connection, void**,
                                                 MHD_ConnectionNotificationCode code) {
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
      static_cast<HttpServer*>(self)->on_connected(connection);
    } else {
      static_cast<HttpServer*>(self)->clients_.erase(connection);
    }
  };
  ListeningSocket listener = listen_on(address);
  address_ = listener.address;
  // From version 1.0, the library refuses a request without a Host header unless it is told to be
  // lenient. Leniency cannot smuggle a second request in, as each connection serves only one.
  constexpr int kLenient = -1;
  daemon_.reset(MHD_start_daemon(
      MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, nullptr, nullptr, request, this,
      MHD_OPTION_LISTEN_SOCKET, listener.socket.release(), MHD_OPTION_NOTIFY_CONNECTION, change,
      this, MHD_OPTION_CONNECTION_MEMORY_LIMIT, limits.request_bytes * kMemoryPerRequestByte,
      MHD_OPTION_CONNECTION_LIMIT, static_cast<unsigned>(limits.connections) + kSpareConnections,
      MHD_OPTION_STRICT_FOR_CLIENT, kLenient, MHD_OPTION_END));
  if (!daemon_) {
    throw system_error("cannot start the HTTP server", errno);
  }
  poller_ = std::jthread([this] {
    pthread_setname_np(pthread_self(), "http");
    // The library cannot be stopped while a connection waits for its handler.
    const auto is_handling = [](const auto& each) {
      return each.second.stage == Client::Stage::kHandling;
    };
    while (!is_stopping_ || std::ranges::any_of(clients_, is_handling)) {
      poll_once();
    }
  });
}

HttpServer::~HttpServer() {
  is_stopping_ = true;
  wakeup_.signal();
}

void HttpServer::poll_once() {
  Nanos deadline = now() + 1h;
  if (MHD_UNSIGNED_LONG_LONG wait = 0; MHD_get_timeout(daemon_.get(), &wait) == MHD_YES) {
    deadline = now() + std::chrono::milliseconds(wait);
  }
  for (const auto& [connection, client] : clients_) {
    deadline = std::min(deadline, client.deadline);
  }
  const int sockets = MHD_get_daemon_info(daemon_.get(), MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
  std::array<pollfd, 2> sources = {{{sockets, POLLIN, 0}, {wakeup_.descriptor(), POLLIN, 0}}};
  poll(sources.data(), sources.size(), milliseconds_until(deadline));
  if (sources[1].revents != 0) {
    wakeup_.clear();
  }
  for (auto& [connection, client] : clients_) {
    if (client.is_answered.exchange(false)) {
      client.handler.join();
      MHD_resume_connection(connection);
    } else if (now() >= client.deadline) {
      client.disconnect();
    }
  }
  MHD_run(daemon_.get());
}

void HttpServer::on_connected(MHD_Connection* connection) {
  Client& client = clients_[connection];
  client.socket =
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
  client.enter(Client::Stage::kReading, limits_.request_time);
  const size_t connected = std::ranges::count_if(
      clients_, [](const auto& each) { return each.second.stage != Client::Stage::kDisconnected; });
  if (connected > limits_.connections) {
    disconnect_slowest(false);
  }
}

// The library calls this when the headers have come, and again when the connection is resumed.
// As the answer is queued before any body is asked for, a body is never read.
bool HttpServer::on_request(MHD_Connection* connection, const char* path, std::string_view method) {
  Client& client = clients_.at(connection);
  if (client.stage == Client::Stage::kHandling) {
    return send_answer(connection, client, std::move(client.answer));
  }
  if (client.stage != Client::Stage::kReading || is_stopping_) {
    return false;
  }
  if (MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size >
      limits_.request_bytes) {
    return send_answer(connection, client,
                       {MHD_HTTP_BAD_REQUEST,
                        fmt::format("send at most {} bytes of headers\n", limits_.request_bytes)});
  }
  if (method != "GET" && method != "HEAD") {
    return send_answer(connection, client,
                       {.status = MHD_HTTP_METHOD_NOT_ALLOWED,
                        .body = "only GET and HEAD are served\n",
                        .headers = {{"Allow", "GET, HEAD"}}});
  }
  try {
    start_handler(connection, client, path);
    return true;
  } catch (const std::system_error&) {
    return send_answer(connection, client, {503, "no thread can be started; try again later\n"});
  }
}

void HttpServer::start_handler(MHD_Connection* connection, Client& client, const char* path) {
  client.handler = std::jthread([this, &client, request = read_request(connection, path),
                                 may_compress = accepts_gzip(connection)] {
    try {
      client.answer = handler_(request);
      if (may_compress) {
        compress_text(client.answer);
      }
    } catch (const std::exception& error) {
      client.answer = {500, std::string(error.what()) + "\n"};
    }
    client.is_answered = true;
    wakeup_.signal();
  });
  client.enter(Client::Stage::kHandling);
  MHD_suspend_connection(connection);
}

bool HttpServer::send_answer(MHD_Connection* connection, Client& client, HttpResponse answer) {
  client.answer_bytes = answer.body.size();
  const std::chrono::seconds for_its_size(client.answer_bytes / limits_.least_bytes_per_second);
  client.enter(Client::Stage::kWriting, limits_.answer_time + for_its_size);
  while (has_too_many_answer_bytes()) {
    disconnect_slowest(true);
  }
  return queue_response(connection, std::move(answer));
}

// The largest answer is left out of the sum, so that a page of any size can be sent.
bool HttpServer::has_too_many_answer_bytes() const {
  size_t sum = 0;
  size_t largest = 0;
  for (const auto& [connection, client] : clients_) {
    sum += client.answer_bytes;
    largest = std::max(largest, client.answer_bytes);
  }
  return sum - largest > limits_.answer_bytes;
}

// A client whose handler is running is waiting for us, and is never chosen.
void HttpServer::disconnect_slowest(bool only_with_answer) {
  Client* slowest = nullptr;
  for (auto& [connection, client] : clients_) {
    const bool may_go = client.stage == Client::Stage::kWriting ||
                        (client.stage == Client::Stage::kReading && !only_with_answer);
    if (may_go && (slowest == nullptr || client.stage_start < slowest->stage_start)) {
      slowest = &client;
    }
  }
  if (slowest != nullptr) {
    slowest->disconnect();
  }
}

}  // namespace phaseprof
