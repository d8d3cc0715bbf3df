#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <vector>

#include "model/causes.h"

namespace phaseprof {

// Our copy of the texts that each CPU has sent. See bpf/causes/items.bpf.c. It must be given the
// items of every sample, in the order of the ring, even of a sample that is then dropped.
class CauseTexts {
 public:
  std::vector<CauseItem> decode(uint32_t cpu, std::span<const uint8_t> items);

 private:
  absl::flat_hash_map<uint32_t, std::vector<std::string>> slots_by_cpu_;
};

}  // namespace phaseprof
