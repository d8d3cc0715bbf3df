#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace phaseprof {

// Reads a JVM's memory, in which every value is untrusted. A read that fails gives zeros, and is
// counted, so a caller can check once after many reads.
class JvmMemory {
 public:
  // Returns how many bytes there were at that address.
  using Source = std::function<size_t(uint64_t address, std::span<uint8_t> into)>;

  // All reads after the first `budget` fail.
  JvmMemory(Source source, size_t budget) : source_(std::move(source)), budget_(budget) {}

  size_t failures() const { return failures_; }

  template <typename Value>
  Value read(uint64_t address) {
    Value value{};
    return fill(address, {reinterpret_cast<uint8_t*>(&value), sizeof(value)}) ? value : Value();
  }
  uint64_t word(uint64_t address) { return read<uint64_t>(address); }

  std::vector<uint8_t> bytes(uint64_t address, size_t count) {
    std::vector<uint8_t> found(count);
    return fill(address, found) ? found : std::vector<uint8_t>();
  }

  // A C string, cut to 80 bytes.
  std::string text(uint64_t address) {
    std::array<uint8_t, 80> found{};
    const size_t count = take(address, found);
    failures_ += count == 0 ? 1 : 0;
    return {found.begin(), std::find(found.begin(), found.begin() + count, 0)};
  }

 private:
  size_t take(uint64_t address, std::span<uint8_t> into) {
    if (budget_ == 0) {
      return 0;
    }
    budget_ -= std::min(budget_, 1 + into.size() / 4096);
    return source_(address, into);
  }

  bool fill(uint64_t address, std::span<uint8_t> into) {
    const bool is_whole = into.empty() || take(address, into) == into.size();
    failures_ += is_whole ? 0 : 1;
    return is_whole;
  }

  Source source_;
  size_t budget_;
  size_t failures_ = 0;
};

}  // namespace phaseprof
