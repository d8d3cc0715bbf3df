#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/recording/selection.h"

namespace phaseprof {

// Inlined functions count as functions. If several in one binary share a name, as overloads do,
// each has its own total, and its parameters or the place of its definition follow the name.
struct FunctionTotal {
  std::string function;
  std::string binary;
  std::string source;  // Where most of its own samples fell; empty without DWARF.
  std::optional<int> line;
  int64_t self_samples = 0;
  int64_t total_samples = 0;  // Once for each sample, however deep it recurses.
};

// Sums samples by function, over any number of pieces of a recording.
class FunctionTally {
 public:
  void add(const Selection& selection);

  // The most self samples first.
  std::vector<FunctionTotal> totals() const;
  int64_t samples() const { return samples_; }

 private:
  using Lines = std::map<std::pair<std::string, std::optional<int>>, int64_t>;

  struct Entry {
    FunctionTotal total;
    std::string variant;
    Lines lines;
    uint64_t last_counted_group = 0;
  };

  // The positions among the entries of a frame's function and of what is inlined there.
  std::vector<size_t> entries_at(const Recording& recording, FrameId frame);

  std::vector<Entry> entries_;
  // The key is the name, the variant and the binary.
  absl::flat_hash_map<std::tuple<std::string, std::string, std::string>, size_t> positions_;
  uint64_t groups_ = 0;
  int64_t samples_ = 0;
};

}  // namespace phaseprof
