// The rows for detailed views: scopes, call trees and the code of hot functions.
#pragma once

#include <vector>

#include "model/ids.h"
#include "model/measures.h"

namespace phaseprof {

// This instance of a phase was sampled as a profile of its own.
struct ScopeRow {
  static constexpr std::string_view kTable = "scopes";
  PhaseId phase_id{};

  auto fields() { return std::tie(phase_id); }
};

// The statistics of one metric over a set of calls.
struct Tally {
  Measure sum;  // If this is empty, the metric was not measured and the other fields are unused.
  int64_t min = 0;
  int64_t max = 0;
  double squares = 0;

  static Tally of(int64_t value) {
    return {value, value, value, static_cast<double>(value) * static_cast<double>(value)};
  }

  void add(const Tally& more) {
    if (!sum) {
      *this = more;
    } else if (more.sum) {
      // A sum that would overflow comes only from a damaged file, and wraps.
      __builtin_add_overflow(*sum, *more.sum, &*sum);
      min = std::min(min, more.min);
      max = std::max(max, more.max);
      squares += more.squares;
    }
  }

  auto fields() { return std::tie(sum, min, max, squares); }
};

// In the order of CallRow::metrics. `peak_rss` is how much a call raised its process's peak RSS.
inline constexpr std::array<std::string_view, 3> kCallMetrics = {"wall", "cpu", "peak_rss"};

// All the calls of one process along one path. Children are included in its metrics.
struct CallRow {
  static constexpr std::string_view kTable = "calls";
  CallId id{};
  std::optional<CallId> parent_id;
  std::string tool;
  int pid = 0;
  std::string function;
  int64_t count = 0;
  bool throttled = false;  // Later calls were not recorded.
  bool truncated = false;  // Deeper calls were not recorded.
  std::array<Tally, kCallMetrics.size()> metrics;

  auto fields() {
    return std::tuple_cat(std::tie(id, parent_id, tool, pid, function, count, throttled, truncated),
                          metrics[0].fields(), metrics[1].fields(), metrics[2].fields());
  }
};

// The machine code of a function, or of a separate part of one, such as its cold part.
struct CodeRow {
  static constexpr std::string_view kTable = "code";
  FileId file_id{};
  uint64_t address = 0;
  std::string signature;
  std::vector<uint8_t> bytes;

  auto fields() { return std::tie(file_id, address, signature, bytes); }
};

// The source line of the code from this address up to the next row's.
struct LineRow {
  static constexpr std::string_view kTable = "lines";
  FileId file_id{};
  uint64_t address = 0;
  std::optional<NameId> source;
  std::optional<int> line;

  auto fields() { return std::tie(file_id, address, source, line); }
};

}  // namespace phaseprof
