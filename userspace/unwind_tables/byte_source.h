#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "base/fd.h"

namespace phaseprof {

// The bytes of an open file, for the readers of ELF and unwind tables. It owns nothing. Files are
// never mapped here, as truncating one would kill the reader.
class ByteSource {
 public:
  ByteSource() = default;
  // Reads directly, for as long as that takes. This is for the sandbox, which can be abandoned.
  // NOLINTNEXTLINE(google-explicit-constructor): a descriptor is the plain case of a source.
  ByteSource(int descriptor) : descriptor_(descriptor) {}
  // Reads through the file's guard, if it has one. A read that fails or times out sets
  // `has_failed`, and from then on the file seems empty. Whatever was derived from it must then be
  // discarded.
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
