#pragma once

#include <unistd.h>

#include <cstdint>

namespace phaseprof {

// Any machine's pages are a multiple of this.
inline constexpr uint32_t kSmallestPageBytes = 4096;

// The size of a page of memory. On arm64 it depends on the kernel, and is 4, 16 or 64 KiB.
inline uint32_t page_bytes() {
  return static_cast<uint32_t>(getpagesize());
}

}  // namespace phaseprof
