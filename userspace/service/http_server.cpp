#include "service/http_server.h"

#include <pthread.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <vector>

namespace phaseprof {
namespace {

using namespace std::chrono_literals;
using Stage = HttpConnection::Stage;

// So few that a new client's request is read long before newer clients can push it out.
constexpr int kAcceptsPerTurn = 8;
// How long to wait when descriptors or memory have run out.
constexpr Nanos kRetryDelay = 50ms;

}  // namespace

HttpServer::HttpServer(const std::string& address, Handler handler, const HttpLimits& limits)
    : handler_(std::move(handler)), limits_(limits), listener_(listen_on(address)) {
  poller_ = std::jthread([this] {
    pthread_setname_np(pthread_self(), "http");
    while (!is_stopping_) {
      poll_once();
    }
  });
}

HttpServer::~HttpServer() {
  is_stopping_ = true;
  wakeup_.signal();
  poller_.join();
  for (Client& client : clients_) {
    if (client.handler.joinable()) {
      client.handler.join();
      client.connection.answer(std::move(client.answer));
    }
  }
}

void HttpServer::poll_once() {
  const bool is_accepting = now() >= accept_again_at_;
  Nanos deadline = is_accepting ? now() + 1h : accept_again_at_;
  std::vector<pollfd> sources = {{is_accepting ? listener_.socket.get() : -1, POLLIN, 0},
                                 {wakeup_.descriptor(), POLLIN, 0}};
  for (const Client& client : clients_) {
    sources.push_back(client.connection.poll_request());
    deadline = std::min(deadline, client.connection.deadline());
  }
  if (poll(sources.data(), sources.size(), milliseconds_until(deadline)) < 0) {
    std::this_thread::sleep_for(kRetryDelay);
  }
  if (sources[1].revents != 0) {
    wakeup_.clear();
  }
  auto source = sources.begin() + 2;
  for (Client& client : clients_) {
    if ((source++)->revents != 0) {
      if (const std::optional<HttpRequest> request = client.connection.advance()) {
        start_handler(client, *request);
      }
    }
    if (client.is_answered.exchange(false)) {
      client.handler.join();
      client.connection.answer(std::move(client.answer));
    }
    if (now() >= client.connection.deadline()) {
      client.connection.disconnect();
    }
  }
  limit_answer_bytes();
  clients_.remove_if([](const Client& each) { return each.connection.stage() == Stage::kClosed; });
  if (sources[0].revents != 0) {
    accept_clients();
  }
}

void HttpServer::accept_clients() {
  for (int count = 0; count < kAcceptsPerTurn; ++count) {
    // The next turn removes whoever is disconnected here, and sees if more clients are waiting.
    const bool is_full = clients_.size() >= limits_.connections;
    if (is_full && count > 0) {
      return;
    }
    if (is_full && !disconnect_quietest(false)) {
      accept_again_at_ = now() + kRetryDelay;
      return;
    }
    Fd socket(accept4(listener_.socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) {
      accept_again_at_ = errno == EAGAIN || errno == ECONNABORTED ? Nanos() : now() + kRetryDelay;
      return;
    }
    clients_.emplace_back(std::move(socket), limits_);
  }
}

void HttpServer::start_handler(Client& client, const HttpRequest& request) {
  try {
    client.handler = std::jthread([this, &client, request] {
      client.answer = respond(request);
      client.is_answered = true;
      wakeup_.signal();
    });
  } catch (const std::system_error&) {
    client.connection.answer(
        format_response(request, {503, "no thread can be started; try again later\n"}));
  }
}

std::string HttpServer::respond(const HttpRequest& request) const {
  if (request.method != "GET" && request.method != "HEAD") {
    return format_response(request, {405, "only GET and HEAD are served\n"});
  }
  try {
    return format_response(request, handler_(request));
  } catch (const std::exception& error) {
    return format_response(request, {500, std::string(error.what()) + "\n"});
  }
}

// The largest answer is left out of the sum, so that a page of any size can be sent.
void HttpServer::limit_answer_bytes() {
  const auto is_over_limit = [this] {
    size_t sum = 0;
    size_t largest = 0;
    for (const Client& client : clients_) {
      sum += client.connection.answer_bytes();
      largest = std::max(largest, client.connection.answer_bytes());
    }
    return sum - largest > limits_.answer_bytes;
  };
  while (is_over_limit()) {
    disconnect_quietest(true);
  }
}

// A client whose handler is running is waiting for us, and is never chosen.
bool HttpServer::disconnect_quietest(bool only_with_answer) {
  HttpConnection* quietest = nullptr;
  for (Client& client : clients_) {
    HttpConnection& each = client.connection;
    const bool may_go =
        only_with_answer ? each.stage() == Stage::kWriting : each.stage() != Stage::kHandling;
    if (may_go && (quietest == nullptr || each.last_activity() < quietest->last_activity())) {
      quietest = &each;
    }
  }
  if (quietest != nullptr) {
    quietest->disconnect();
  }
  return quietest != nullptr;
}

}  // namespace phaseprof
