#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "base/fd.h"

namespace phaseprof {

// Reads the bytes of an open file for the parsers of ELF and unwind tables. It does not own the
// file. It uses pread rather than mmap, because reading a mapped file that has been truncated
// raises SIGBUS.
class ByteSource {
 public:
  ByteSource() = default;
  // Reads with no deadline. This is for the sandbox process, which is abandoned if it hangs.
  // NOLINTNEXTLINE(google-explicit-constructor): a descriptor is the plain case of a source.
  ByteSource(int descriptor) : descriptor_(descriptor) {}
  // Reads through the file's StallGuard, if it has one. A read that fails or times out sets
  // `has_failed`, and from then on the file appears empty. The caller must then discard whatever it
  // derived from the file.
  ByteSource(const Fd& file, std::atomic<bool>& has_failed)
      : descriptor_(file.get()),
        guarded_(file.guard() ? &file : nullptr),
        has_failed_(&has_failed) {}

  // Returns up to `count` bytes.
  std::vector<uint8_t> read(uint64_t offset, size_t count) const;
  // Leaves the rest of `into` as it is if the file ends first.
  void read_into(uint64_t offset, std::span<uint8_t> into) const;
  // Returns 0 on failure.
  uint64_t size() const;

 private:
  int descriptor_ = -1;
  const Fd* guarded_ = nullptr;
  std::atomic<bool>* has_failed_ = nullptr;
};

}  // namespace phaseprof
