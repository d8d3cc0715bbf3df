#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "base/fd.h"

namespace phaseprof {

// Reads little-endian values from untrusted bytes. A read past the end returns zero and makes ok()
// false for good, so a caller can check once after many reads.
class ByteReader {
 public:
  explicit ByteReader(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  bool ok() const { return ok_; }
  bool at_end() const { return position_ >= bytes_.size(); }
  size_t position() const { return position_; }

  void fail() {
    ok_ = false;
    position_ = bytes_.size();
  }

  void seek(uint64_t position) {
    if (ok_ && position <= bytes_.size()) {
      position_ = position;
    } else {
      fail();
    }
  }

  std::span<const uint8_t> take(uint64_t count) {
    if (count > bytes_.size() - position_) {
      fail();
      return {};
    }
    position_ += count;
    return bytes_.subspan(position_ - count, count);
  }

  std::span<const uint8_t> rest() { return take(bytes_.size() - position_); }

  template <typename Value>
  Value read() {
    Value value{};
    const std::span<const uint8_t> bytes = take(sizeof(Value));
    if (!bytes.empty()) {
      std::memcpy(&value, bytes.data(), sizeof(Value));
    }
    return value;
  }

  uint64_t read_uleb() { return read_leb(false); }
  int64_t read_sleb() { return static_cast<int64_t>(read_leb(true)); }

 private:
  uint64_t read_leb(bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = read<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if ((byte & 0x80) == 0) {
        const bool extend = is_signed && (byte & 0x40) != 0 && shift + 7 < 64;
        return extend ? value | ~uint64_t{0} << (shift + 7) : value;
      }
    }
    fail();
    return 0;
  }

  std::span<const uint8_t> bytes_;
  size_t position_ = 0;
  bool ok_ = true;
};

// Reads up to `count` bytes of a file. This avoids mmap, because reading a mapped file that has
// been truncated raises SIGBUS.
inline std::vector<uint8_t> read_bytes(int descriptor, uint64_t offset, size_t count) {
  std::vector<uint8_t> bytes(count);
  bytes.resize(read_at(descriptor, offset, bytes));
  return bytes;
}

}  // namespace phaseprof
