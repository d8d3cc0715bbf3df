// What a step or a build tool waits for when it is not running.
#pragma once

#include <array>
#include <string_view>
#include <tuple>

#include "model/measures.h"

namespace phaseprof {

enum class WaitReason : uint8_t { kNetwork, kLock, kPipe, kSleep, kDisk, kOther };
inline constexpr std::array<std::string_view, 6> kWaitReasonNames = {"network", "lock", "pipe",
                                                                     "sleep",   "disk", "other"};

// Nanoseconds of waiting, in the order of WaitReason. They are all empty if waits were not watched.
// Waiting for one's own children, or for their pipes, is not counted.
using Waits = std::array<Measure, kWaitReasonNames.size()>;

inline auto wait_fields(Waits& waits) {
  return std::apply([](auto&... each) { return std::tie(each...); }, waits);
}

}  // namespace phaseprof
