// The HTTP server, with real sockets on loopback and clients that are slow in every way.
#include "service/http_server.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <sys/socket.h>

#include "base/error.h"
#include "tests/support/shell.h"

namespace phaseprof::test {
namespace {

using namespace std::chrono_literals;
using testing::EndsWith;
using testing::StartsWith;

constexpr size_t kLargeAnswerBytes = size_t{2} << 20;
constexpr Nanos kPatience = 30s;

class HttpServers : public testing::Test {
 protected:
  // Unless a test shortens a limit, no client runs out of time while the test lasts.
  HttpLimits limits_{.request_time = 1h, .answer_time = 1h};

  void start() {
    const auto handler = [](const HttpRequest& request) {
      if (request.path == "/echo") {
        return HttpResponse{200, request.parameter("since").value_or("none") + "," +
                                     request.parameter("until").value_or("none") + "," +
                                     request.host + "," + request.cookie("a")};
      }
      return HttpResponse{200,
                          request.path == "/large" ? std::string(kLargeAnswerBytes, 'x') : "ok"};
    };
    server_.emplace("127.0.0.1:0", handler, limits_);
  }

  Fd connect_and_send(std::string_view bytes) const {
    const std::string& text = server_->address();
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(std::stoi(text.substr(text.find(':') + 1))),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    Fd client(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval patience{std::chrono::ceil<std::chrono::seconds>(kPatience).count(), 0};
    setsockopt(client.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    if (connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) {
      throw system_error("cannot connect", errno);
    }
    send(client.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    return client;
  }

  static std::string read_all(const Fd& client) {
    return read_rest(client.get(), 2 * kLargeAnswerBytes);
  }
  std::string ask(std::string_view request) const { return read_all(connect_and_send(request)); }

  // Takes a step every 20 ms, and returns whether one failed because the server had hung up.
  static bool is_cut_off(const std::function<ssize_t()>& step) {
    for (const Nanos end = now() + kPatience; now() < end; std::this_thread::sleep_for(20ms)) {
      if (step() < 0) {
        return errno == ECONNRESET || errno == EPIPE;
      }
    }
    return false;
  }

  std::optional<HttpServer> server_;
};

TEST_F(HttpServers, MoreSlowClientsThanThereAreConnectionsDoNotStopOthers) {
  limits_.connections = 40;
  start();
  for (const char* slow : {"", "GET / HTTP/1.1\r\nHost: ", "GET /large HTTP/1.1\r\n\r\n",
                           "POST / HTTP/1.1\r\nContent-Length: 100000\r\n\r\nx"}) {
    std::vector<Fd> clients(100);
    std::ranges::generate(clients, [&] { return connect_and_send(slow); });
    EXPECT_THAT(ask("GET / HTTP/1.1\r\n\r\n"), EndsWith("\r\n\r\nok")) << slow;
  }
}

TEST_F(HttpServers, HeadersOrABodyThatTrickleInAreCutOff) {
  limits_.request_time = 300ms;
  start();
  for (const char* start :
       {"GET / HTTP/1.1\r\nSlow: ", "GET / HTTP/1.1\r\nContent-Length: 100000\r\n\r\n"}) {
    const Fd client = connect_and_send(start);
    EXPECT_TRUE(is_cut_off([&] { return send(client.get(), "x", 1, MSG_NOSIGNAL); })) << start;
  }
}

TEST_F(HttpServers, AClientThatReadsTooSlowlyIsCutOff) {
  limits_.answer_time = 300ms;
  limits_.least_bytes_per_second = 2 * kLargeAnswerBytes;
  start();
  const Fd client = connect_and_send("GET /large HTTP/1.1\r\n\r\n");
  std::array<char, 4096> bytes{};
  EXPECT_TRUE(is_cut_off([&] { return recv(client.get(), bytes.data(), bytes.size(), 0); }));
}

TEST_F(HttpServers, AnswersThatAreNotReadHoldBoundedMemory) {
  limits_.answer_bytes = 2 * kLargeAnswerBytes;
  start();
  std::vector<Fd> clients(10);
  for (Fd& client : clients) {
    client = connect_and_send("GET /large HTTP/1.1\r\n\r\n");
    char first = 0;
    ASSERT_EQ(recv(client.get(), &first, 1, 0), 1);
  }
  EXPECT_LT(read_all(clients.front()).size(), kLargeAnswerBytes);
  EXPECT_GT(read_all(clients.back()).size(), kLargeAnswerBytes);
}

TEST_F(HttpServers, BadRequestsAreRefusedAndHeadGetsNoBody) {
  start();
  EXPECT_THAT(ask("HEAD / HTTP/1.0\n\n"),
              testing::AllOf(StartsWith("HTTP/1.1 200"), EndsWith("\r\n\r\n")));
  EXPECT_THAT(ask("PUT / HTTP/1.1\r\nContent-Length: 20000\r\n\r\n" + std::string(20000, 'x')),
              StartsWith("HTTP/1.1 405"));
  EXPECT_THAT(ask("GET / HTTP/1.1\r\nContent-Length: x\r\n\r\n"), StartsWith("HTTP/1.1 400"));
  // From version 1.0, the setting that lets a request lack a Host header also skips such a line.
  EXPECT_THAT(ask("GET / HTTP/1.1\r\nx\r\n\r\n"),
              StartsWith(MHD_VERSION < 0x01000000 ? "HTTP/1.1 400" : "HTTP/1.1 200"));
  const auto with_header_of = [](size_t bytes) {
    return "GET / HTTP/1.1\r\nLarge: " + std::string(bytes, 'x') + "\r\n\r\n";
  };
  EXPECT_THAT(ask(with_header_of(8100)), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(ask(with_header_of(9000)), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(ask(with_header_of(40000)), StartsWith("HTTP/1.1 431"));
}

TEST_F(HttpServers, TheHandlerGetsTheRequestDecoded) {
  start();
  EXPECT_THAT(ask("GET //a/../%65cho?xsince=1&since=2030-01-01+10%3A00%2B HTTP/1.1\r\n"
                  "HOST:  localhost\r\ncookie: xa=1; a=2\r\n\r\n"),
              EndsWith("\r\n\r\n2030-01-01 10:00+,none,localhost,2"));
}

}  // namespace
}  // namespace phaseprof::test
