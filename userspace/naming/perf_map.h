#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "model/code_file.h"

namespace phaseprof {

// The names that a JIT gives its code in /tmp/perf-PID.map: `START SIZE name`, in hexadecimal.
class PerfMap {
 public:
  static constexpr uint64_t kMaxBytes = uint64_t{64} << 20;

  // Reads what has been appended since the last time. Returns false if the file system did not
  // answer.
  bool refresh(const LookupContext& lookup_context);
  // Later code replaces whatever it overlaps. A line that makes no sense is skipped.
  void add_line(std::string_view line);
  // Null if no entry holds the address.
  const std::string* find(uint64_t address) const;

 private:
  struct Entry {
    uint64_t end = 0;
    std::string name;
  };

  std::map<uint64_t, Entry> entries_;
  uint64_t bytes_read_ = 0;
};

}  // namespace phaseprof
