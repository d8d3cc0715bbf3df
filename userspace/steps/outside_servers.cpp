#include "steps/outside_servers.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "base/fd.h"
#include "base/text.h"
#include "process/tool_name.h"
#include "steps/running_program.h"

namespace phaseprof {
namespace {

// An unknown server counts once it has used this much CPU time, and a tenth of a core on average.
constexpr Nanos kLeastServerCpu = std::chrono::milliseconds(250);

// Returns the socket that listens on a port, as a link in /proc/PID/fd shows it.
std::string listening_socket(int client_pid, uint16_t port) {
  constexpr size_t kLocalAddress = 1;
  constexpr size_t kState = 3;
  constexpr size_t kInode = 9;
  constexpr std::string_view kListening = "0A";
  for (const char* table : {"tcp", "tcp6"}) {
    // The client may have exited by now. Most likely it was in our network namespace.
    std::optional<std::string> text = read_file(fmt::format("/proc/{}/net/{}", client_pid, table));
    text = text ? text : read_file(fmt::format("/proc/net/{}", table));
    for (const std::string_view line : split(text ? *text : std::string_view(), '\n')) {
      const std::vector<std::string_view> fields = split(line, ' ');
      if (fields.size() > kInode && fields[kState] == kListening &&
          fields[kLocalAddress].ends_with(fmt::format(":{:04X}", port))) {
        return fmt::format("socket:[{}]", fields[kInode]);
      }
    }
  }
  return {};
}

int holder_of_socket(const std::string& socket) {
  using Listing = std::filesystem::directory_iterator;
  std::error_code failure;
  for (Listing process("/proc", failure); process != Listing(); process.increment(failure)) {
    const std::optional<uint64_t> pid = parse_number(process->path().filename().string());
    if (!pid) {
      continue;
    }
    for (Listing file(process->path() / "fd", failure); file != Listing();
         file.increment(failure)) {
      if (std::filesystem::read_symlink(file->path(), failure) == socket) {
        return static_cast<int>(*pid);
      }
    }
  }
  return 0;
}

}  // namespace

int OutsideServers::find_new_peer(int client_pid, LocalPeer peer) {
  if (seen_.size() >= kMaxPeers || !seen_.emplace(peer.pid, peer.port).second) {
    return 0;
  }
  if (peer.pid != 0) {
    return peer.pid;
  }
  const std::string socket = listening_socket(client_pid, peer.port);
  return socket.empty() ? 0 : holder_of_socket(socket);
}

void OutsideServers::watch(StallGuard& guard, OutsideServer server) {
  const int pid = server.pid;
  // With socket activation, init seems to be the peer of sockets that other processes serve.
  const std::optional<ProcessTimes> times = read_process_times(pid);
  if (!times || pid == 1 || pid == getpid() || servers_.contains(pid) || !guard.may_show(pid)) {
    return;
  }
  // A process may rename itself, so its executable says more than its name does.
  std::error_code failure;
  const std::string path = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), failure);
  const std::string tool = tool_name(path.empty() ? times->comm : path).name;
  const ToolUse use = read_running_program(guard, pid, tool);
  server.is_known = !use.server.empty();
  server.name = server.is_known ? use.server : tool;
  server.start_ticks = times->start_ticks;
  server.cpu_at_first = times->cpu + times->children_cpu;
  servers_[pid] = std::move(server);
}

void OutsideServers::update() {
  for (auto& [pid, server] : servers_) {
    if (const auto times = read_process_times(pid);
        times && times->start_ticks == server.start_ticks) {
      server.cpu = times->cpu + times->children_cpu - server.cpu_at_first;
    }
  }
}

std::vector<OutsideServer> OutsideServers::busy(Nanos time) const {
  std::vector<OutsideServer> found;
  for (const auto& [pid, server] : servers_) {
    if (server.is_known ||
        server.cpu >= std::max(kLeastServerCpu, (time - server.first_used) / 10)) {
      found.push_back(server);
    }
  }
  std::ranges::stable_sort(found, std::greater(), &OutsideServer::cpu);
  return found;
}

}  // namespace phaseprof
