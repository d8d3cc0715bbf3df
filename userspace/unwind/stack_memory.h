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

  // Whether the copy around the sampled stack pointer reaches from `low` to `high`.
  bool main_copy_spans(uint64_t low, uint64_t high) const {
    return low >= sample_.stack.address &&
           high - sample_.stack.address <= sample_.stack.bytes.size();
  }

  struct Goroutine {
    uint64_t saved_stack_pointer = 0;  // 0 unless it is waiting for the sampled code.
    uint64_t top = 0;
  };

  // The goroutine on whose behalf a frame on Go's scheduler's stack runs. Either the sample was
  // taken on the scheduler's stack, and the goroutine's is its last segment, or it was on the
  // goroutine's.
  Goroutine goroutine_served_at(uint64_t stack_pointer) const {
    if (!main_copy_spans(stack_pointer, stack_pointer)) {
      return {0, sample_.goroutine_stack_top};
    }
    if (sample_.segments.empty()) {
      return {};
    }
    const StackWindow& window = sample_.segments.back();
    return {window.address, window.address + window.bytes.size()};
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
