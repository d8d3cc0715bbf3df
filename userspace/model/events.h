// What capture observes, as plain data.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "model/causes.h"
#include "model/ids.h"
#include "model/machine.h"
#include "model/markers.h"
#include "model/usage.h"

namespace phaseprof {

struct Inode {
  uint64_t device = 0;  // The kernel's number, which is not always stat()'s.
  uint64_t number = 0;
  uint32_t generation = 0;

  auto operator<=>(const Inode&) const = default;
};

constexpr uint64_t kernel_device(uint64_t major, uint64_t minor) {
  return major << 20 | minor;
}

// Identifies a file's contents. The inode alone is not enough, because inode numbers are reused and
// files are overwritten in place.
struct FileVersion {
  Inode inode;
  int64_t change_time = 0;
  uint64_t size = 0;

  auto operator<=>(const FileVersion&) const = default;
};

// A profiled process is running a file that has not been seen recently. The file should be opened
// now, before it can be deleted or replaced.
struct Sighting {
  FileVersion version;
  RootKey root{};
  int tid = 0;
  uint64_t map_start = 0;  // 0 for the process's executable.
  uint64_t map_end = 0;
  uint32_t uid = 0;
};

// What a thread is blocked on. `kClients` is a listening socket.
enum class Blocker : uint8_t { kOther, kClients, kSleep, kPipe, kNetwork, kChildren, kLock, kDisk };
inline constexpr size_t kBlockers = 8;
using BlockedTimes = std::array<Nanos, kBlockers>;

enum class SampleContext : uint8_t { kProgram, kExec, kExit, kKernelThread };

// A copy of part of a thread's stack. It may hold secrets, so it is never stored, logged or shown.
struct StackWindow {
  uint64_t address = 0;
  std::vector<uint8_t> bytes;
};

// A record of the frame pointer chain that lies outside the copied stack.
struct FrameLink {
  uint64_t address = 0;
  uint64_t next = 0;
  uint64_t return_address = 0;
};

struct SampleEvent {
  SampleContext context = SampleContext::kProgram;
  bool stack_dropped = false;  // The stack copy did not fit, but the registers are valid.
  // A uprobe's trap may have advanced the program counter by one byte.
  bool after_breakpoint = false;
  Usage thread;
  int64_t rss_bytes = 0;
  Registers registers{};
  uint64_t stack_top = 0;  // 0 if unknown.
  uint64_t goroutine_stack_top = 0;
  std::vector<uint64_t> kernel_frames;  // Leaf first.
  std::vector<FrameLink> links;
  StackWindow stack;
  // The top of the thread's own stack, if it is running on another, such as a signal stack.
  StackWindow home;
  std::vector<StackWindow> segments;  // Further stacks that its callers may be on, as with cgo.
  Causes causes;
  // If this is not 0, no timer took the sample. The thread has just waited so long with this stack.
  Nanos wait{};
  Blocker blocker = Blocker::kOther;
};

struct StartEvent {
  enum class Kind : uint8_t { kFork, kAdopt, kExec };

  Kind kind = Kind::kFork;
  ProcessKey parent{};
  FileVersion executable;
  RootKey root{};
  Usage usage;
  Memory memory;    // For an exec, this is the memory of the program that was replaced.
  int own_pid = 0;  // In the process's own pid namespace.
  uint32_t uid = 0;
  uint32_t gid = 0;
  std::string comm;
  std::string argv0;
  uint64_t cgroup_id = 0;
  int64_t parent_rss_bytes = 0;
};

// The values of the variables that were asked for, in the program that is about to start.
struct EnvironmentEvent {
  std::vector<std::string> values;
};

using CpuMask = std::array<uint64_t, 8>;

// How the program that is about to start was called. Arguments may hold secrets.
struct CommandEvent {
  std::vector<std::string> arguments;
  std::string directory;  // Empty if it is not known.
  CpuMask cpus{};
  RootKey root{};
  uint32_t uid = 0;
  uint32_t gid = 0;
  // Its standard output is a pipe, and is not the standard output of its parent.
  bool is_output_captured = false;
  // "NAME=value", cut to 511 bytes, for those of these that are set: MAKEFLAGS,
  // CARGO_BUILD_JOBS, CTEST_PARALLEL_LEVEL, GOFLAGS and GOMAXPROCS. They may hold secrets too.
  std::vector<std::string> environment;
};

struct ResizeEvent {
  int64_t rss_bytes = 0;
};

// Intervals in which a CPU was running any profiled process.
struct BusyEvent {
  std::vector<Interval> intervals;
};

// A process did something to a regular file, or something that hides from us what it does to files.
struct FileAccess {
  enum class Action : uint8_t {
    kOpen,
    kExecute,
    kInherit,  // The file was already open when its program started.
    kRename,
    kLink,
    kDelete,
    kConnect,  // To a server on this host.
    kMakeIoUring,
    kRun32Bit,
    kLose,  // Some of its uses were dropped, as the queue of events was full.
  };
  static constexpr uint64_t kNameSlots = 262'144;

  Nanos time{};
  ProcessKey process{};
  Action action = Action::kOpen;
  bool for_reading = false;
  bool for_writing = false;
  bool is_nameless = false;  // It was made with O_TMPFILE.
  uint16_t server_port = 0;  // For TCP.
  int server_pid = 0;        // For a Unix socket.
  FileVersion version;       // This and the next two are only for the first three actions.
  Nanos changed{};           // The file's change time on our clock, or `time` if it is too coarse.
  // Stands for the path. An open has no `path` if the latest open that had one, among those whose
  // names are equal modulo kNameSlots, had this same name.
  uint64_t name = 0;
  std::string path;
  std::string new_path;
};

// This event and the next belong to no one process, and have the time of their first element.
struct FileUsesEvent {
  std::vector<FileAccess> uses;
  std::optional<Nanos> losses_since;  // Set once any have been dropped. None were before this time.
};

// All the threads of a process were blocked.
struct Wait {
  Nanos time{};  // When it was reported.
  ProcessKey process{};
  Interval interval;
  Blocker blocker = Blocker::kOther;
};

struct WaitsEvent {
  std::vector<Wait> waits;
};

// What a running process has used so far.
struct ProgressEvent {
  Usage usage;
  Memory memory;
};

// The sorted list of processes that the BPF programs tracked at any time since `since`. If a
// process that started before `since` is not listed, it has ended and its end event was lost.
struct CensusEvent {
  std::vector<ProcessKey> processes;
  Nanos since{};
};

struct EndEvent {
  enum class Cause : uint8_t { kExit, kExec, kStillRunning };

  // False if the whole process ended. Threads that cannot have an open span send no event.
  bool is_thread = false;
  Cause cause = Cause::kExit;
  Usage usage;
  Memory memory;
  int wait_status = 0;
  bool oom_killed = false;
  int64_t blocked_ns = 0;
  bool has_lost_files = false;  // Some of its file accesses were dropped.
  BlockedTimes brief_waits{};   // The sums of its waits that were not reported as a Wait.
};

// Executable memory was mapped. This event and the next two have no process key, only a pid.
struct MapEvent {
  uint64_t start = 0;
  uint64_t end = 0;
  FileOffset offset{};
  Inode inode;
  std::string path;
};

// An exec has discarded the process's mappings. The new ones follow, and then its StartEvent.
struct UnmapAllEvent {};

// Some mapping records were lost, and it is not known which processes they belonged to.
struct MapsLostEvent {};

struct MarkerEvent {
  SiteId site{};
  Usage thread;
  Usage process;  // Only for sites that ask for it.
  Memory memory;
  uint64_t frame = 0;  // The position on the stack. A caller's is greater than its callee's.
  uint64_t return_address = 0;
  uint64_t gone_frame = 0;  // Frames at or below this one have been left.
  uint64_t goroutine = 0;
  uint32_t cpu_flags = 0;
  bool is_on_other_stack = false;  // The thread is on a fiber's or a signal's stack.
  std::string name;
};

// A change in the state of one marker's probes in one file. It applies to every process.
struct ProbeEvent {
  enum class Kind : uint8_t {
    kPlanned,    // Its sites are known, and may fire from now on.
    kBlocked,    // Its sites do not fire from now on, for `reason`.
    kUnblocked,  // They may fire again.
    kLostHits,   // Hits were lost between `since` and now.
    kRetired,    // Its file has been replaced or forgotten, or nobody wants its hits any more.
  };

  Kind kind = Kind::kPlanned;
  std::shared_ptr<const ProbeGroup> group;
  Nanos since{};
  MissReason reason = MissReason::kAttachedLate;
};

// One process has gained or lost the probes of one file.
struct AttachEvent {
  enum class Kind : uint8_t {
    kAttached,      // Before it mapped the file, so no hit is missed.
    kAttachedLate,  // While it was already running the file.
    kDetached,      // The probes were removed, or could not be attached, for `reason`.
    kAllDetached,   // No process has any probes now. The event names no process and no file.
  };

  Kind kind = Kind::kAttached;
  uint32_t inode = 0;  // The low half of its number, as for is_same_inode().
  MissReason reason = MissReason::kAttachedLate;
};

struct Event {
  Nanos time{};
  ProcessKey process{};
  int pid = 0;
  int tid = 0;
  int cpu = 0;
  std::variant<SampleEvent, StartEvent, EndEvent, MapEvent, UnmapAllEvent, MapsLostEvent,
               MarkerEvent, ProbeEvent, EnvironmentEvent, ProgressEvent, CommandEvent, ResizeEvent,
               BusyEvent, AttachEvent, CensusEvent, FileUsesEvent, WaitsEvent>
      what;
};

// Events are large, and are sorted, so they travel by pointer.
using Events = std::vector<std::unique_ptr<Event>>;

}  // namespace phaseprof
