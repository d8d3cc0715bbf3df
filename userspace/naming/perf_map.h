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

  // Reads the lines appended since the last call. Returns false if the file system timed out. A
  // file that has been written anew is read from its start.
  bool refresh(const LookupContext& lookup_context);
  // A new entry replaces any entries that it overlaps. A malformed line is skipped.
  void add_line(std::string_view line);
  // Null if no entry holds the address.
  const std::string* find(uint64_t address) const;
  // Changes whenever the entries do.
  uint64_t lines_added() const { return lines_added_; }

 private:
  struct Entry {
    uint64_t end = 0;
    std::string name;
  };

  std::map<uint64_t, Entry> entries_;
  uint64_t bytes_read_ = 0;
  std::string last_bytes_;  // The end of what has been read, to tell that it is still there.
  uint64_t lines_added_ = 0;
};

}  // namespace phaseprof
