#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "model/code_file.h"
#include "model/ids.h"

namespace phaseprof {

enum class MarkerKind : uint8_t {
  kSpan,     // A call is a phase.
  kMark,     // A call ends the process's phase and starts the next.
  kEndMark,  // A call ends the process's phase.
  kSampled,  // No probe: samples that have the function on their stack.
  kHeader,   // The nops that the macros of phaseprof.h emit. Each has its own kind and name.
  kAllocator,
  kCalls,  // Each call of each matching function counts in a call tree.
};

// Where a phase's name comes from, if it is not fixed.
struct NameArgument {
  enum class Type : uint8_t { kCString, kGoString, kRustString };

  Type type = Type::kCString;
  int position = 0;  // Among the integer argument registers, from 0.
};

// A call does not count as a phase if the integer argument at `position` has any of `bits` set.
struct SkipRule {
  int position = 0;
  uint32_t bits = 0;
};

// A request, from a user or a preset, to treat some functions as phases or to probe them.
struct Marker {
  MarkerKind kind = MarkerKind::kSpan;
  std::string binary;  // A path, or a glob for a base name. Empty for the target's own executable.
  std::vector<std::string> symbols;
  // If set, every match is probed. Otherwise there must be exactly one match.
  bool symbols_are_globs = false;
  std::string name;
  std::optional<NameArgument> name_argument;
  SkipRule skip;
  std::vector<std::string> excluded;  // Globs, for kCalls.
  bool is_for_go_only = false;
  std::string category;
  std::vector<std::string> tools;     // If not empty, the marker applies only to these tools.
  bool is_in_shared_library = false;  // Programs other than `tools` often load its file.
  bool follow_tail_calls = true;
  bool is_optional = false;  // Not finding it is no error.
  std::string preset;
  std::string origin;  // Where it was given, for messages.

  bool applies_to(std::string_view tool) const {
    return tools.empty() || matches_any_glob(tools, tool);
  }
};

// The category, and optionally the phase, for the time of some tools that no marker covers.
struct ToolRule {
  std::vector<std::string> tools;
  std::string category;
  std::string phase;  // If set, the whole run is this one phase.
};

enum class Allocator : uint8_t {
  kNone,
  kMalloc,
  kCalloc,
  kRealloc,
  kMemalign,
  kPosixMemalign,
  kFree,
  kGoMalloc,
  kGoCollected,
};

// With `--scope`, only one phase is sampled. This tells the BPF program whether a hit enters or
// leaves that phase.
enum class Focus : uint8_t {
  kNone,
  kEnterFrame,
  kLeaveFrame,
  kEnterScope,
  kEnterOtherScope,
  kLeaveScope,
  kEnterGoroutine,
  kLeaveGoroutine,
  kEnterSequence,
  kLeaveSequence,
};

// One probed instruction.
struct Site {
  enum class Role : uint8_t { kNone, kEnter, kMark, kEndMark, kScope, kEndScope };

  SiteId id{};
  FileOffset offset{};
  Role role = Role::kNone;
  bool is_exit = false;  // A function of one instruction is entered and left at the same site.
  bool is_tail_call = false;
  std::optional<uint8_t> condition;  // It is an exit only if this conditional jump is taken.
  bool is_loop_head = false;
  bool is_go = false;
  Allocator allocator = Allocator::kNone;
  std::string name;
  Focus focus = Focus::kNone;
  // For an entry site, the function's address range, which is used to recognize samples in it.
  ElfAddress function_start{};
  uint64_t function_bytes = 0;
  uint32_t return_slot = 0;  // For an entry site, as in ProbePlan.
};

// The sites of one marker in one file. They are attached and detached together.
struct ProbeGroup {
  GroupId id{};
  Marker marker;
  std::string path;
  uint64_t inode = 0;
  std::vector<Site> sites;
  bool is_unmatched = false;  // A preset's function is not in this file, and may be in another.
  ContentStamp contents;      // Of the file, when it was planned.
};

// Why some hits of a run were not seen. docs/probes.md explains each.
enum class MissReason : uint8_t {
  kAttachedLate,
  kFileChanged,
  // This reason and kSuspended occur only in older recordings. They remain as metric labels.
  kNoLease,
  kRefused,
  kProbeLimit,
  kSuspended,
  kOverBudget,  // With this or kRingFull, the marker's totals are unknown.
  kRingFull,
  kReadAsData,
  kTraced,
  kNoGate,
};

inline constexpr std::array<std::string_view, 11> kMissReasonNames = {
    "attached_late", "file_changed", "no_lease",     "refused", "probe_limit", "suspended",
    "over_budget",   "ring_full",    "read_as_data", "traced",  "no_gate"};

}  // namespace phaseprof
