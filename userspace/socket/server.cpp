#include "socket/server.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <list>
#include <memory>

#include "base/helper_process.h"
#include "ipc/messages.h"
#include "socket/interrupter.h"
#include "socket/protocol.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

constexpr auto kRequestTime = 3s;
constexpr size_t kMaxWaiting = 256;
constexpr size_t kMaxWaitingPerUser = 32;
constexpr int kAcceptsPerTurn = 16;
constexpr Nanos kPauseAfterFailure = 100ms;

// Each worker's BPF programs run at every system call and context switch on the host. The unit's
// generator in systemd/ allows memory for the same number.
size_t max_workers() {
  return std::clamp(sysconf(_SC_NPROCESSORS_ONLN), 4L, 16L);
}

struct Client {
  Fd connection;
  Peer peer;
  Fd process;
  Nanos deadline{};
  // These two are set once it has been admitted.
  std::unique_ptr<HelperProcess> worker;
  Fd worker_process;
};

size_t count_of_user(const std::list<Client>& clients, uid_t uid) {
  return std::ranges::count(clients, uid, [](const Client& each) { return each.peer.account.uid; });
}

void refuse(const Client& client, const Error& reason) {
  send_packet(client.connection.get(), PacketKind::kFailure, reason.what());
}

class Admissions {
 public:
  Admissions(std::unique_ptr<Listener> listener, std::vector<std::string> worker_arguments,
             SocketServer::LogLine log)
      : listener_(std::move(listener)),
        worker_arguments_(std::move(worker_arguments)),
        log_(std::move(log)) {}

  void run(const Wakeup& stop) {
    while (wait(stop)) {
      // A client's connection stays open until this point, so a client that waits for the hang-up
      // knows that its next recording will not be counted beside this one.
      admitted_.remove_if([](const Client& client) { return has_exited(client.worker_process); });
      for (auto next = waiting_.begin(); next != waiting_.end();) {
        hear(next++);
      }
      for (int turn = 0; turn < kAcceptsPerTurn && accept_next(); ++turn) {
      }
    }
  }

 private:
  bool wait(const Wakeup& stop) const {
    std::vector<pollfd> sources = {{stop.descriptor(), POLLIN, 0},
                                   {listener_->descriptor(), POLLIN, 0}};
    for (const Client& client : waiting_) {
      sources.push_back({client.connection.get(), POLLIN, 0});
    }
    for (const Client& client : admitted_) {
      sources.push_back({client.worker_process.get(), POLLIN, 0});
    }
    interrupter_.turn(false);
    poll(sources.data(), sources.size(),
         waiting_.empty() ? -1 : milliseconds_until(waiting_.front().deadline));
    interrupter_.turn(true);
    return sources.front().revents == 0;
  }

  bool accept_next() {
    Client client{Fd(accept4(listener_->descriptor(), nullptr, nullptr, SOCK_CLOEXEC))};
    if (!client.connection) {
      // Without a descriptor to spare, the listener would stay readable.
      std::this_thread::sleep_for(errno == EAGAIN ? Nanos() : kPauseAfterFailure);
      return false;
    }
    try {
      greet(client);
    } catch (const Error& reason) {
      refuse(client, reason);
      return true;
    }
    if (waiting_.size() == kMaxWaiting) {
      refuse(waiting_.front(), {"too many connections are waiting", "try again later"});
      waiting_.pop_front();
    }
    waiting_.push_back(std::move(client));
    return true;
  }

  // The process that connected may have exited, and its pid may be another's by now. So we first
  // pin whichever process has the pid, and take only a request that comes from that pid afterwards.
  void greet(Client& client) const {
    const int socket = client.connection.get();
    client.peer = peer_of(socket);
    if (count_of_user(waiting_, client.peer.account.uid) >= kMaxWaitingPerUser) {
      throw Error(fmt::format("this user already has {} connections waiting", kMaxWaitingPerUser),
                  "try again later");
    }
    client.process = open_process(client.peer.pid);
    if (!client.process) {
      throw Error("the service cannot see the process that is asking",
                  "run the service in the host's pid namespace");
    }
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on));
    if (pollfd early{socket, POLLIN, 0}; TEMP_FAILURE_RETRY(poll(&early, 1, 0)) != 0) {
      throw Error("the request came before the greeting", "connect with phaseprof record");
    }
    send_packet(socket, PacketKind::kGreeting);
    client.deadline = now() + kRequestTime;
  }

  void hear(std::list<Client>::iterator client) {
    const int socket = client->connection.get();
    try {
      if (const std::optional<Packet> packet = receive_packet(socket)) {
        admit(*client, *packet);
        admitted_.splice(admitted_.end(), waiting_, client);
        return;
      }
      if (now() < client->deadline && !has_hung_up(socket)) {
        return;
      }
      throw Error(fmt::format("no request came within {} s", kRequestTime.count()), "try again");
    } catch (const std::exception& reason) {
      refuse(*client, Error(reason.what()));
      waiting_.erase(client);
    }
  }

  void admit(Client& client, const Packet& packet) const {
    if (packet.is_cut || packet.kind != PacketKind::kRequest) {
      throw Error(fmt::format("that is no request, or has over {} bytes, or came with descriptors",
                              kMaxPacketBytes),
                  "connect with phaseprof record");
    }
    parse_request(packet.body);
    if (packet.sender != client.peer.pid || has_exited(client.process)) {
      throw Error("the request did not come from the process that connected",
                  "connect with phaseprof record");
    }
    const uid_t uid = client.peer.account.uid;
    const bool has_had_share = count_of_user(admitted_, uid) >= max_workers_ / 2;
    if (has_had_share || admitted_.size() >= max_workers_) {
      throw Error(fmt::format("the service is already making {} recordings for {}",
                              has_had_share ? max_workers_ / 2 : max_workers_,
                              has_had_share ? "this user" : "its users"),
                  "try again when one has ended, or use sudo");
    }
    client.worker =
        std::make_unique<HelperProcess>(kOwnProgram, worker_arguments_, std::vector<std::string>());
    client.worker_process = open_process(client.worker->pid());
    // A worker gets just this one message, so its type says nothing.
    if (!client.worker_process ||
        !send_message(client.worker->socket(), {}, packet.body,
                      std::array{client.connection.get(), client.process.get()})) {
      throw system_error("the service cannot start a worker", errno);
    }
    log_(fmt::format("recording process {} for user {}", client.peer.pid, uid));
  }

  // This is first, so that it is still on while the sockets are closed.
  Interrupter interrupter_;
  std::unique_ptr<Listener> listener_;
  const std::vector<std::string> worker_arguments_;
  const SocketServer::LogLine log_;
  const size_t max_workers_ = max_workers();
  std::list<Client> waiting_;  // The oldest first.
  std::list<Client> admitted_;
};

}  // namespace

SocketServer::SocketServer(const std::string& path, std::vector<std::string> worker_arguments,
                           LogLine log) {
  auto serve = [this, listener = std::make_unique<Listener>(path),
                arguments = std::move(worker_arguments), log = std::move(log)]() mutable {
    pthread_setname_np(pthread_self(), "socket");
    try {
      Admissions(std::move(listener), std::move(arguments), log).run(stop_);
    } catch (const std::exception& error) {
      log(fmt::format("the socket has been closed until the next restart: {}", error.what()));
    }
  };
  // The thread starts with every signal blocked, so that it takes none of the service's.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  thread_ = std::jthread(std::move(serve));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

SocketServer::~SocketServer() {
  stop_.signal();
}

RecordingJob receive_job() {
  std::optional<Message> message = receive_message(STDIN_FILENO, now() + 1min);
  if (!message || message->files.size() != 2) {
    throw Error("there is no recording to make", "only the service runs this command");
  }
  return {parse_request(message->body), peer_of(message->files[0].get()),
          std::move(message->files[0]), std::move(message->files[1])};
}

}  // namespace phaseprof
