#pragma once

#include <map>
#include <string>

#include "analysis/recording/recording.h"

namespace phaseprof {

// Adds up what windows say of themselves as a whole: facts, counters, warnings and phase rules.
class WindowTotals {
 public:
  // Windows must come in time order. Returns how long after the first window this one starts.
  Nanos add(const Recording& window);
  // The sampling period of the first window.
  Nanos period() const;
  Rows rows() const;

 private:
  Rows rows_;
  std::map<std::string, int64_t> counters_;
  bool is_first_ = true;
};

}  // namespace phaseprof
