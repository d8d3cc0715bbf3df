#include "cli/record_worker.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/record_options.h"
#include "cli/record_run.h"
#include "cli/supervisor.h"
#include "pipeline/own_process.h"
#include "socket/protocol.h"
#include "socket/server.h"

namespace phaseprof {
namespace {

constexpr uint64_t kMaxWorkerFileBytes = uint64_t{1} << 30;
constexpr uint64_t kMaxWorkerHeapBytes = uint64_t{1} << 30;
// The service would delete its windows to make room on a full disk.
constexpr uint64_t kLeastFreeDiskBytes = uint64_t{64} << 20;
constexpr Nanos kExitStatusTime = std::chrono::seconds(5);
constexpr Nanos kLongestClientSilence = std::chrono::minutes(1);

// Root in a container is the host's uid 0 without its capabilities. Acting as uid 0 would leave us
// ours, so a worker for it gives up those that override a file's permissions, and takes its groups.
void read_files_as_plain_root(const Account& account) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  syscall(SYS_capget, &header, sets.data());
  sets[0].effective &= ~(CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH));
  if (setgroups(account.groups.size(), account.groups.data()) != 0 || setgid(account.gid) != 0 ||
      syscall(SYS_capset, &header, sets.data()) != 0) {
    throw system_error("the service cannot take on this user's rights", errno);
  }
}

uint64_t own_heap_bytes() {
  const std::string text = read_file("/proc/self/statm").value_or("");
  const std::vector<std::string_view> pages = split(text, ' ');
  const auto count = [&](size_t at) { return parse_number(pages.at(at)).value_or(0); };
  // The resident pages, less those of files and rings.
  return (count(1) - count(2)) * getpagesize();
}

RecordArguments arguments_for(const RecordRequest& request) {
  return {.frequency = request.frequency,
          .no_causes = request.no_causes,
          .no_files = request.no_files,
          .no_waits = request.no_waits,
          .off_cpu = request.off_cpu,
          .memory_budget = request.memory_budget,
          .markers = {.presets = request.presets, .no_presets = request.no_presets},
          .metrics = {std::string(kCallMetrics[0])}};
}

class Worker {
 public:
  Worker(const RecordingJob& job, const std::vector<std::string>& words)
      : job_(job),
        socket_(job.connection.get()),
        arguments_(arguments_for(job.request)),
        options_(pipeline_options(arguments_, {}, nullptr)),
        file_(open_file(words.at(0), O_RDWR | O_TMPFILE | O_EXCL, 0600)) {
    if (!file_) {
      throw system_error("the service cannot make a file in its state directory", errno);
    }
    options_.target = {.kind = Target::Kind::kTree, .pid = job.peer.pid, .owner = job.peer.account};
    options_.target_is_launcher = true;
    options_.probes.places.toolchains.assign(words.begin() + 1, words.end());
  }

  void run() {
    require_asker();
    if (job_.peer.account.uid == 0) {
      read_files_as_plain_root(job_.peer.account);
    } else if (geteuid() != 0) {
      throw Error("the service cannot act as other users", "run the service as root");
    }
    record();
    send_file();
  }

 private:
  bool is_abandoned() const { return has_hung_up(socket_) || has_hung_up(STDIN_FILENO); }

  void require_asker() const {
    if (is_abandoned() || has_exited(job_.process)) {
      throw Error("the command ended before it could be recorded");
    }
  }

  void record() {
    RecordRun recording(
        options_, file_.get(), "the service's copy of the recording",
        [this](const std::string& text) { send_packet(socket_, PacketKind::kWarning, text); });
    // In this order, these prove that the process that BPF adopted is the one that asked.
    const bool is_adopted = recording.pipeline().counters().live_processes > 0;
    require_asker();
    if (!is_adopted) {
      throw Error("the process that asked has privileges, or is not dumpable",
                  "run a phaseprof that you may read, and that is not setuid");
    }
    send_packet(socket_, PacketKind::kStarted, {}, now() + kLongestClientSilence);
    const Nanos end =
        supervisor_.watch(recording.pipeline(),
                          {job_.request.duration, job_.peer.pid, [this](const std::string& text) {
                             send_packet(socket_, PacketKind::kProgress, text);
                             limit_reached_ = text.empty() ? limit_reached_ : find_limit_reached();
                             return limit_reached_.empty() && !is_abandoned();
                           }});
    if (is_abandoned()) {
      throw Error("the service has stopped", "see the service's log");
    }
    recording.finish(arguments_, {job_.request.title, end, exit_status()},
                     [&] { return own_warnings(recording.pipeline().counters().programs_hidden); });
  }

  std::string find_limit_reached() const {
    struct statvfs disk {};
    if (fstatvfs(file_.get(), &disk) == 0 && disk.f_blocks != 0 &&
        disk.f_bavail * disk.f_frsize < kLeastFreeDiskBytes) {
      return "the service's disk is nearly full";
    }
    if (std::cmp_greater(status_of(file_).st_size, kMaxWorkerFileBytes)) {
      return fmt::format("it had grown to {} MiB", kMaxWorkerFileBytes >> 20);
    }
    return own_heap_bytes() > kMaxWorkerHeapBytes
               ? fmt::format("it took over {} MiB of memory", kMaxWorkerHeapBytes >> 20)
               : "";
  }

  // Only the command's parent can collect its status.
  std::optional<int> exit_status() const {
    const std::optional<Packet> packet =
        has_exited(job_.process) ? receive_packet(socket_, now() + kExitStatusTime) : std::nullopt;
    const std::optional<uint64_t> status = packet && packet->kind == PacketKind::kExitStatus
                                               ? parse_number(packet->body)
                                               : std::nullopt;
    return status && *status <= UINT8_MAX ? std::optional(static_cast<int>(*status)) : std::nullopt;
  }

  Rows own_warnings(uint64_t programs_hidden) const {
    Rows rows;
    if (programs_hidden > 0) {
      rows.warnings.push_back({fmt::format(
          "programs that gained privileges or that you may not read were left out, with all that "
          "they started ({} of them); record with sudo to see them",
          programs_hidden)});
    }
    if (!limit_reached_.empty()) {
      rows.warnings.push_back(
          {fmt::format("the recording ended early, because {}; record with sudo, or with "
                       "--no-files or a lower -F",
                       limit_reached_)});
    }
    return rows;
  }

  // The client gets bytes and not the descriptor, with which it could fill our disk.
  void send_file() const {
    std::vector<uint8_t> chunk(kMaxPacketBytes);
    for (uint64_t offset = 0;; offset += chunk.size()) {
      const size_t count = read_at(file_.get(), offset, chunk);
      if (!send_packet(socket_, count > 0 ? PacketKind::kData : PacketKind::kEnd,
                       {reinterpret_cast<const char*>(chunk.data()), count},
                       now() + kLongestClientSilence) ||
          count == 0) {
        return;
      }
    }
  }

  const RecordingJob& job_;
  int socket_;
  Supervisor supervisor_{nullptr};
  RecordArguments arguments_;
  PipelineOptions options_;
  Fd file_;
  std::string limit_reached_;
};

}  // namespace

std::vector<std::string> worker_arguments(const Config& config) {
  std::vector<std::string> words = {kWorkerCommand, config.state_directory};
  words.insert(words.end(), config.toolchains.begin(), config.toolchains.end());
  return words;
}

void run_worker(const std::vector<std::string>& words) {
  prctl(PR_SET_NAME, "phaseprof-user");
  // If the unit runs out of memory, the kernel is to kill a worker and not the service.
  write_all(open_file("/proc/self/oom_score_adj", O_WRONLY).get(), "1000");
  prepare_own_process();
  const RecordingJob job = receive_job();
  try {
    Worker(job, words).run();
  } catch (const std::exception& error) {
    send_packet(job.connection.get(), PacketKind::kFailure, error.what(), now() + kExitStatusTime);
  }
}

}  // namespace phaseprof
