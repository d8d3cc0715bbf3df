// What phaseprof's main process and the gate say to each other.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/clock.h"
#include "base/fd.h"

namespace phaseprof {

// The argument with which phaseprof runs itself as the gate.
inline constexpr const char* kGateCommand = "internal-gate";

using FileKey = std::pair<uint64_t, uint64_t>;  // A device and an inode number, as stat() has them.

// One version of one file.
struct FileStamp {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modify_time = 0;
  int64_t change_time = 0;

  static FileStamp of(const struct stat& status) {
    return {status.st_dev, status.st_ino, static_cast<uint64_t>(status.st_size),
            to_nanos(status.st_mtim).count(), to_nanos(status.st_ctim).count()};
  }

  FileKey key() const { return {device, inode}; }
  // Whether `later` differs at most in its change time, as after ln or chmod.
  bool is_unwritten_in(FileStamp later) const {
    later.change_time = change_time;
    return later == *this;
  }
  // A file on overlayfs has the breakpoints of the lower file beneath it, and so does that file in
  // every other container. They are on different devices, but agree in this.
  bool may_share_breakpoints(const FileStamp& other) const {
    return static_cast<uint32_t>(inode) == static_cast<uint32_t>(other.inode) &&
           size == other.size && modify_time == other.modify_time;
  }

  bool operator==(const FileStamp&) const = default;
  auto fields() { return std::tie(device, inode, size, modify_time, change_time); }
};

// Probes of one file that share a tracefs event, and so a BPF program and a cookie.
struct ProbeBatch {
  uint64_t cookie = 0;
  bool is_for_allocator = false;
  std::vector<uint64_t> offsets;

  bool operator==(const ProbeBatch&) const = default;
  auto fields() { return std::tie(cookie, is_for_allocator, offsets); }
};

// Where to put breakpoints in the processes that run one version of one file.
struct GatePlan {
  FileStamp stamp;
  // Then even a new change time withdraws the probes, as it may mean that the file was copied up.
  bool is_on_overlay = false;
  std::vector<ProbeBatch> batches;
  std::vector<std::string> tools;  // Globs. If there are any, only those tools get the probes.
  bool is_shared_library = false;  // See shared_libraries.h.

  auto fields() { return std::tie(stamp, is_on_overlay, batches, tools, is_shared_library); }
};

struct GateMessage {
  enum class Kind : uint8_t {
    // Requests. The gate answers each with kDone.
    kStart,    // With a descriptor for each GatePart.
    kArm,      // With the file: guard it, and probe it by `plan` from now on.
    kAttach,   // With an armed file: probe it in the process `pid`, which is already running it.
    kReplace,  // Change over to the probes of `plan`, in running processes too.
    kForget,   // Stop probing the file of `plan.stamp`.
    // A tool loads the shared library of `plan.stamp`. With the tool's file, if that can be
    // guarded.
    kAddTool,

    kDone,  // `problem` says why the request failed, if it did.

    // News, which the gate drops if nobody is reading.
    kChanged,  // With the file, which needs a new plan.
    kRefused,  // The kernel would not probe the file of `plan.stamp`, because of `problem`.
  };

  Kind kind = Kind::kDone;
  GatePlan plan;
  int pid = 0;
  std::string problem;
  std::vector<Fd> files;  // Of a message that was received.

  auto fields() { return std::tie(kind, plan, pid, problem); }
};

// Returns false if the other side has gone.
bool send_gate_message(int socket, GateMessage message, std::span<const int> files = {});
// Empty if the other side has gone, or is not done by the deadline.
std::optional<GateMessage> receive_gate_message(int socket, Nanos deadline);

}  // namespace phaseprof
