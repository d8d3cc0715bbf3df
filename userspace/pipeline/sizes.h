#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/clock.h"

namespace phaseprof {

// The sizes of the buffers for events that have been captured but not yet processed.
struct BufferSizes {
  uint32_t sample_ring_bytes = 0;
  uint32_t event_ring_bytes = 0;
  uint32_t busy_ring_bytes = 0;
  uint32_t file_ring_bytes = 0;
  uint32_t wait_ring_bytes = 0;
  int64_t queue_bytes = 0;
};

inline BufferSizes buffer_sizes(size_t cpus, Nanos period, bool has_calls) {
  constexpr uint64_t kMiB = uint64_t{1} << 20;
  // A tenth of a second of clang's stacks, which are the largest of any common tool.
  constexpr double kBytesPerHertz = 4096;
  const auto wanted =
      static_cast<uint64_t>(kBytesPerHertz * static_cast<double>(cpus) / to_seconds(period));
  const uint64_t samples = std::bit_ceil(std::clamp(wanted, 4 * kMiB, 256 * kMiB));
  const uint64_t events =
      has_calls ? 32 * kMiB : std::bit_ceil(std::clamp(cpus * kMiB / 4, 4 * kMiB, 32 * kMiB));
  const uint64_t busy = std::bit_ceil(std::clamp(cpus * kMiB / 4, 2 * kMiB, 32 * kMiB));
  const uint64_t files = std::bit_ceil(std::clamp(cpus * kMiB / 2, 4 * kMiB, 32 * kMiB));
  const uint64_t waits = std::bit_ceil(std::clamp(cpus * kMiB / 16, kMiB / 2, 8 * kMiB));
  return {static_cast<uint32_t>(samples),
          static_cast<uint32_t>(events),
          static_cast<uint32_t>(busy),
          static_cast<uint32_t>(files),
          static_cast<uint32_t>(waits),
          static_cast<int64_t>(std::max({2 * samples, 2 * events, 32 * kMiB}))};
}

}  // namespace phaseprof
