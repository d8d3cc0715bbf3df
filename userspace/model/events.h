// What capture observes, as plain data.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "model/causes.h"
#include "model/ids.h"
#include "model/markers.h"
#include "model/registers.h"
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

// Inode numbers are reused at once and files are overwritten in place, so it takes all of this.
struct FileVersion {
  Inode inode;
  int64_t change_time = 0;
  uint64_t size = 0;

  auto operator<=>(const FileVersion&) const = default;
};

// A file that a target runs has not been seen lately, and should be opened while it is there.
struct Sighting {
  FileVersion version;
  RootKey root{};
  int tid = 0;
  uint64_t map_start = 0;  // 0 for the process's executable.
  uint64_t map_end = 0;
  uint32_t uid = 0;
};

enum class SampleContext : uint8_t { kProgram, kExec, kExit, kKernelThread };

// These bytes are other people's secrets. They are never stored, logged or shown.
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
  bool stack_dropped = false;     // For want of room; the registers are still here.
  bool after_breakpoint = false;  // A uprobe's trap may have moved the program counter on a byte.
  Usage thread;
  int64_t rss_bytes = 0;
  Registers registers{};
  uint64_t stack_top = 0;  // 0 if unknown.
  uint64_t goroutine_stack_top = 0;
  std::vector<uint64_t> kernel_frames;  // Leaf first.
  std::vector<FrameLink> links;
  StackWindow stack;
  StackWindow home;  // The top of the thread's own stack, when it runs on another.
  Causes causes;
};

struct StartEvent {
  enum class Kind : uint8_t { kFork, kAdopt, kExec };

  Kind kind = Kind::kFork;
  ProcessKey parent{};
  FileVersion executable;
  RootKey root{};
  Usage usage;
  Memory memory;    // At an exec, of the program that was replaced.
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
};

struct ResizeEvent {
  int64_t rss_bytes = 0;
};

// Of any of the target's processes.
struct BusyEvent {
  std::vector<Interval> intervals;
};

// What a running process has used so far.
struct ProgressEvent {
  Usage usage;
  Memory memory;
};

// The processes that the kernel's side was following at some moment since `since`, in order. Any
// other that started before `since` has ended, and the record of its end was lost.
struct CensusEvent {
  std::vector<ProcessKey> processes;
  Nanos since{};
};

struct EndEvent {
  enum class Cause : uint8_t { kExit, kExec, kStillRunning };

  bool is_thread = false;  // Else the whole process. Not sent for threads that can have no span.
  Cause cause = Cause::kExit;
  Usage usage;
  Memory memory;
  int wait_status = 0;
  bool oom_killed = false;
  int64_t blocked_ns = 0;
};

// Executable memory was mapped. The next three have a pid and no process key.
struct MapEvent {
  uint64_t start = 0;
  uint64_t end = 0;
  FileOffset offset{};
  Inode inode;
  std::string path;
};

// An exec has discarded the process's mappings. The new ones follow, and then its StartEvent.
struct UnmapAllEvent {};

// Mapping records of unknown processes are missing.
struct MapsLostEvent {};

struct MarkerEvent {
  SiteId site{};
  Usage thread;
  Usage process;  // Only for sites that ask for it.
  Memory memory;
  uint64_t frame = 0;  // Greater for a caller than for what it calls.
  uint64_t return_address = 0;
  uint64_t gone_frame = 0;  // Frames at or below this one have been left.
  uint64_t goroutine = 0;
  uint32_t cpu_flags = 0;
  std::string name;
};

// News of one marker in one file, which holds for every process.
struct ProbeEvent {
  enum class Kind : uint8_t {
    kPlanned,    // Its sites are known, and may fire from now on.
    kBlocked,    // Its sites do not fire from now on, for `reason`.
    kUnblocked,  // They may fire again.
    kLostHits,   // Between `since` and now.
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
    kDetached,      // Or not attached after all, for `reason`.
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
               BusyEvent, AttachEvent, CensusEvent>
      what;
};

// Events are large, and are sorted, so they travel by pointer.
using Events = std::vector<std::unique_ptr<Event>>;

}  // namespace phaseprof
