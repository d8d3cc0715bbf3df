#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "model/ids.h"

namespace phaseprof {

// Decides which functions are hot enough for the recording to keep their machine code. The decision
// is made while recording, when the file is still open. A function is hot once it has 1 in 400 of
// the samples so far, or 20 samples. A function that has that share at the end also had it at its
// own last sample, so none is missed.
class HotFunctions {
 public:
  static constexpr int64_t kOneSampleIn = 400;
  static constexpr int64_t kAlwaysHotSamples = 20;

  void add_frame(FrameId frame, ElfAddress function) { functions_[frame] = function; }
  void count_samples(int64_t samples) { samples_ += samples; }

  // Returns the functions that have just become hot. `leaves` has one entry for each sample.
  std::vector<ElfAddress> add_leaves(FileId file, std::span<const FrameId> leaves) {
    std::vector<ElfAddress> hot;
    for (const FrameId leaf : leaves) {
      if (const auto function = functions_.find(leaf); function != functions_.end()) {
        Heat& heat = heat_[{file, function->second}];
        ++heat.samples;
        if (!heat.is_hot &&
            (heat.samples * kOneSampleIn >= samples_ || heat.samples >= kAlwaysHotSamples)) {
          heat.is_hot = true;
          hot.push_back(function->second);
        }
      }
    }
    return hot;
  }

 private:
  struct Heat {
    int64_t samples = 0;
    bool is_hot = false;
  };

  absl::flat_hash_map<FrameId, ElfAddress> functions_;
  absl::flat_hash_map<std::pair<FileId, ElfAddress>, Heat> heat_;
  int64_t samples_ = 0;
};

}  // namespace phaseprof
