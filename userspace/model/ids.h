// Distinct types for numbers that must not be mixed up. Ids count from 1, and 0 means none.
#pragma once

#include <cstdint>
#include <type_traits>

namespace phaseprof {

enum class ProcessKey : uint64_t {};  // Assigned by the BPF programs, and never reused.
enum class ProcessId : uint32_t {};
enum class ExecId : uint32_t {};  // One program that a process ran.
enum class FileId : uint32_t {};
enum class FrameId : uint32_t {};
enum class StackId : uint32_t {};
enum class NameId : uint32_t {};
enum class PhaseId : uint32_t {};
enum class StepId : uint32_t {};
enum class DriverId : uint32_t {};  // One run of a build tool.
enum class BuildId : uint32_t {};   // A build that one pipeline of the service saw.
enum class PathId : uint32_t {};    // A file that a step read or wrote.
enum class CallId : uint32_t {};
enum class SubjectId : uint32_t {};
enum class GroupId : uint32_t {};
enum class SiteId : uint32_t {};
// A mount id in the high bits, and a root directory's inode number in the low bits.
enum class RootKey : uint64_t {};

enum class FileOffset : uint64_t {};
enum class ElfAddress : uint64_t {};  // As objdump shows it.

template <typename Enum>
constexpr std::underlying_type_t<Enum> raw(Enum value) {
  return static_cast<std::underlying_type_t<Enum>>(value);
}

// Advances a counter of ids and returns the new one.
template <typename Id>
Id next_id(Id& last) {
  last = Id{raw(last) + 1};
  return last;
}

}  // namespace phaseprof
