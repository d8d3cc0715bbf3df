#include "cli/record_client.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/requirements.h"
#include "cli/record_options.h"
#include "cli/record_outputs.h"
#include "cli/supervisor.h"
#include "probes/presets.h"
#include "socket/client.h"
#include "socket/protocol.h"

namespace phaseprof {
namespace {

// A worker is silent while it starts and while it names the last frames, and may be starved.
constexpr Nanos kLongestWorkerSilence = std::chrono::minutes(2);
constexpr Nanos kHangUpTime = std::chrono::seconds(5);

// The command is not recorded, through no fault of this process's.
class ServiceFailure : public Error {
 public:
  using Error::Error;
};

void refuse_options_for_root(const RecordArguments& arguments) {
  constexpr const char* kOthers = "the service records only a command that you start";
  constexpr const char* kProbes = "the service takes no markers from its users";
  constexpr const char* kPaths = "the service opens no path or address that its users name";
  constexpr const char* kHost = "it would slow down the whole host";
  const MarkerArguments& markers = arguments.markers;
  const std::initializer_list<std::tuple<bool, std::string, const char*>> options = {
      {arguments.pid.has_value(), "-p", kOthers},
      {arguments.cgroup.has_value(), "--cgroup", kOthers},
      {arguments.whole_host, "-a", kOthers},
      {!arguments.included.empty(), "--include", kOthers},
      {arguments.as_root, "--as-root", "the command runs as you"},
      {!markers.spans.empty(), "--phase", kProbes},
      {!markers.marks.empty(), "--mark", kProbes},
      {!markers.end_marks.empty(), "--end-mark", kProbes},
      {!markers.sampled.empty(), "--sampled-phase", kProbes},
      {!markers.files.empty(), "--markers", kProbes},
      {!markers.calls.empty(), "--calls", kProbes},
      {markers.allocations, "--allocs", kProbes},
      {markers.budget != HitBudget::kDefaultRate, "--marker-budget", kProbes},
      {!markers.toolchains.empty(), "--toolchain", kPaths},
      {arguments.debuginfod.has_value(), "--debuginfod", kPaths},
      {arguments.instrumented, "--instrumented", "the service takes no call trees from its users"},
      {!arguments.scope.phase.empty(), "--scope", kHost},
      {arguments.bpf_stats, "--bpf-stats", kHost},
      {arguments.frequency > RecordRequest::kMaxFrequency,
       fmt::format("-F above {}", RecordRequest::kMaxFrequency), kHost}};
  for (const auto& [is_given, flag, reason] : options) {
    if (is_given) {
      throw Error(fmt::format("{} needs root's privileges, because {}", flag, reason),
                  geteuid() == 0 ? "grant CAP_SYS_ADMIN, as a privileged container has"
                                 : "run it with sudo");
    }
  }
}

RecordRequest request_for(const RecordArguments& arguments) {
  refuse_options_for_root(arguments);
  // A misspelt preset is a wrong option, and so must keep the command from running.
  select_presets(false, arguments.markers.presets);
  return {.title = describe_target(arguments),
          .frequency = arguments.frequency,
          .duration = arguments.duration,
          .memory_budget = arguments.memory_budget,
          .presets = arguments.markers.presets,
          .no_presets = arguments.markers.no_presets,
          .no_causes = arguments.no_causes,
          .no_files = arguments.no_files,
          .no_waits = arguments.no_waits,
          .off_cpu = arguments.off_cpu};
}

std::string socket_path(const Caller& caller) {
  const std::string chosen = caller.variable(kSocketVariable);
  return chosen.empty() ? kDefaultSocketPath : chosen;
}

class ClientSession {
 public:
  ClientSession(const RecordArguments& arguments, const Caller& caller)
      : is_quiet_(arguments.quiet),
        service_(socket_path(caller), request_for(arguments)),
        command_(arguments.command, caller, [this] { service_.ask(); }),
        supervisor_(&command_),
        outputs_(arguments, caller) {}

  int run() {
    try {
      receive_recording();
      outputs_.publish();
      // The service counts this recording against the user's limit until it hangs up.
      receive_packet(service_.socket(), now() + kHangUpTime);
    } catch (const ServiceFailure& failure) {
      hang_up();
      say(fmt::format("warning: the command is not recorded: {}", failure.what()));
      start_command();
    } catch (const StartError&) {
      throw;
    } catch (const std::exception& error) {
      hang_up();
      if (!has_started_command_) {
        throw;
      }
      return supervisor_.fail_after_command(error.what());
    }
    return supervisor_.wait_for_command();
  }

 private:
  void hang_up() {
    shutdown(service_.socket(), SHUT_RDWR);
    progress_.show("");
  }

  void start_command() {
    if (!std::exchange(has_started_command_, true)) {
      command_.start();
    }
  }

  // Forwards signals to the command meanwhile, and tells the worker when it has exited.
  Packet next_packet() {
    const int socket = service_.socket();
    for (Nanos deadline = Nanos::max();;) {
      const std::optional<int> status = command_.status();
      if (status && !std::exchange(has_sent_status_, true)) {
        send_packet(socket, PacketKind::kExitStatus, std::to_string(*status));
      }
      // While the command runs, a silent worker keeps nobody waiting.
      if (status || !has_started_command_) {
        deadline = std::min(deadline, now() + kLongestWorkerSilence);
      }
      const bool is_woken = supervisor_.wait(deadline, {socket});
      const bool is_last = has_hung_up(socket);
      if (std::optional<Packet> packet = receive_packet(socket)) {
        return std::move(*packet);
      }
      if (is_last) {
        throw ServiceFailure("the service or its worker has ended", "see the service's log");
      }
      if (now() >= deadline) {
        throw ServiceFailure("the service has stopped answering", "restart it");
      }
      // The first signal may be the Ctrl-C that ended the command, whose recording is still wanted.
      if (is_woken && std::exchange(was_interrupted_, true)) {
        throw ServiceFailure("phaseprof was interrupted before the recording came");
      }
    }
  }

  void receive_recording() {
    try {
      service_.wait_until_asked();
    } catch (const Error& error) {
      throw ServiceFailure(error.what());
    }
    const OutputFile& file = outputs_.recording();
    for (Packet packet = next_packet(); packet.kind != PacketKind::kEnd; packet = next_packet()) {
      if (packet.kind == PacketKind::kFailure) {
        throw ServiceFailure(printable(packet.body));
      }
      if (packet.kind == PacketKind::kStarted) {
        start_command();
      } else if (packet.kind == PacketKind::kProgress && !is_quiet_) {
        progress_.show(printable(packet.body));
      } else if (packet.kind == PacketKind::kWarning && is_quiet_) {
        say("warning: " + printable(packet.body));
      } else if (packet.kind == PacketKind::kData && !write_all(file.descriptor(), packet.body)) {
        throw system_error("cannot write '" + printable(file.path()) + "'", errno);
      }
    }
    if (!has_started_command_) {
      throw ServiceFailure("the service ended a recording that it never started", "restart it");
    }
    progress_.show("");
  }

  bool is_quiet_;
  ServiceConnection service_;
  Command command_;
  Supervisor supervisor_;
  RecordOutputs outputs_;
  ProgressLine progress_;
  bool has_started_command_ = false;
  bool has_sent_status_ = false;
  bool was_interrupted_ = false;
};

}  // namespace

// Capabilities count for BPF only in the host's own user namespace, which maps every id.
bool needs_service() {
  const std::optional<std::string> ids = read_file("/proc/self/uid_map");
  return !has_privilege() || (ids && ids->find(" 4294967295") == std::string::npos);
}

int record_through_service(const RecordArguments& arguments, const Caller& caller) {
  return ClientSession(arguments, caller).run();
}

}  // namespace phaseprof
