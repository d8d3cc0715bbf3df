// The quantities that rows are made of.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

namespace phaseprof {

// What was not measured has no value, and is never shown as zero.
using Measure = std::optional<int64_t>;

inline constexpr std::array<std::string_view, 9> kCategories = {
    "preprocess", "frontend", "optimize", "codegen", "assemble", "link", "lto", "gc", "other"};
inline constexpr std::string_view kOtherCategory = kCategories.back();

// Nanoseconds, in the order of kCategories.
using CategoryCpu = std::array<int64_t, kCategories.size()>;

// An unknown name counts as the last category, `other`.
inline size_t category_index(std::string_view name) {
  return std::find(kCategories.begin(), kCategories.end() - 1, name) - kCategories.begin();
}

// What an exec or a phase used.
struct Measures {
  Measure cpu_ns;
  Measure runqueue_ns;
  Measure page_faults;
  Measure read_bytes;
  Measure written_bytes;
  Measure alloc_bytes;
  Measure allocs;
  Measure peak_rss_bytes;

  auto fields() {
    return std::tie(cpu_ns, runqueue_ns, page_faults, read_bytes, written_bytes, alloc_bytes,
                    allocs, peak_rss_bytes);
  }
};

// Whom a program's work is attributed to, as label names and values.
using Owner = std::map<std::string, std::string>;

}  // namespace phaseprof
