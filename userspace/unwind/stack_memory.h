#pragma once

#include <cstring>
#include <optional>

#include "model/events.h"

namespace phaseprof {

// Reads the profiled thread's memory from the parts that a sample copied: its stack windows, and
// the frame pointer records (links) that BPF collected beyond them.
class StackMemory {
 public:
  explicit StackMemory(const SampleEvent& sample) : sample_(sample) {}

  std::optional<uint64_t> read(uint64_t address) {
    for (const StackWindow* window : {&sample_.stack, &sample_.home}) {
      if (const std::optional<uint64_t> word = read_window(*window, address)) {
        return word;
      }
    }
    for (const StackWindow& window : sample_.segments) {
      if (const std::optional<uint64_t> word = read_window(window, address)) {
        return word;
      }
    }
    return read_link(address);
  }

  size_t links_passed() const { return links_passed_; }

 private:
  static std::optional<uint64_t> read_window(const StackWindow& window, uint64_t address) {
    const uint64_t at = address - window.address;
    if (at >= window.bytes.size() || window.bytes.size() - at < kWordBytes) {
      return std::nullopt;
    }
    uint64_t word = 0;
    std::memcpy(&word, &window.bytes[at], sizeof(word));
    return word;
  }

  // A walk reads the links in order, so the search starts at the link that was found last.
  std::optional<uint64_t> read_link(uint64_t address) {
    for (size_t tried = 0; tried < sample_.links.size(); ++tried) {
      const FrameLink& link = sample_.links[cursor_];
      if (address == link.address || address == link.address + kWordBytes) {
        return address == link.address ? link.next : link.return_address;
      }
      ++links_passed_;
      cursor_ = (cursor_ + 1) % sample_.links.size();
    }
    return std::nullopt;
  }

  const SampleEvent& sample_;
  size_t cursor_ = 0;
  size_t links_passed_ = 0;
};

}  // namespace phaseprof
