// What /proc says of a thread that might get probes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"

namespace phaseprof {

// One line of /proc/PID/maps.
struct MapsLine {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  uint64_t inode = 0;
  bool is_executable = false;
  bool is_shared = false;
  std::string path;
};

// The mappings of files in the text of /proc/PID/maps.
std::vector<MapsLine> parse_file_mappings(std::string_view text);

// Whether the code at that address is glibc's dynamic loader, which opens a file only to run it.
// musl's loader is its C library too, so its opens could be the program's own.
bool is_in_loader(const std::vector<MapsLine>& mappings, uint64_t address);

// How a process has a file mapped.
enum class FileUse : uint8_t {
  kNone,
  kCode,  // Once, as a loader leaves it.
  kData,  // Privately in some other way, where breakpoints could be read.
};

FileUse use_of_file(const std::vector<MapsLine>& mappings, uint64_t inode);

class ProcessView {
 public:
  // The view stays with this thread even if its id is reused.
  explicit ProcessView(int tid);

  const Fd& directory() const { return directory_; }
  std::vector<MapsLine> mappings() const;
  std::vector<int> threads() const;
  // The name of its program, as reports show it.
  std::string tool() const;
  // Whether the CPU runs the file's code, given that it is mapped as code. valgrind maps programs
  // as code too, but reads them and runs translations; it is a static program, with no loader.
  bool runs_natively(const std::vector<MapsLine>& mappings, uint64_t inode) const;

 private:
  std::string path(std::string_view name) const;
  std::string executable() const;

  Fd directory_;
};

}  // namespace phaseprof
