#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/code_file.h"
#include "model/events.h"

namespace phaseprof {

// What one mmap call mapped. A forked child shares it with its parent.
struct MappedFile {
  Inode inode;
  std::string path;
  Nanos mapped_at{};
  std::optional<FileVersion> version;  // Known exactly for a process's executable.
  CodeFilePtr opened;                  // Set when a sample first needs it.
};

struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
  FileOffset offset{};
  std::shared_ptr<MappedFile> file;

  bool holds(uint64_t address) const { return start <= address && address < end; }
  FileOffset offset_of(uint64_t address) const { return FileOffset{address - start + raw(offset)}; }
};

// The executable mappings of a process. Unmapping is never reported, and need not be: code cannot
// run at an address again until something new is mapped there.
class AddressSpace {
 public:
  // Past this the oldest go, and those without a file first.
  static constexpr size_t kMaxMappings = 16384;

  void map(MapEvent event, Nanos time);

  const Mapping* find(uint64_t address) const;
  MappedFile* find_file(uint64_t inode) const;
  const std::vector<Mapping>& mappings() const { return mappings_; }

 private:
  void drop_oldest();

  std::vector<Mapping> mappings_;  // In order, and never overlapping.
};

// Overlayfs may put the layer's number into the high bits of some of its reports.
constexpr bool is_same_inode(uint64_t left, uint64_t right) {
  return static_cast<uint32_t>(left) == static_cast<uint32_t>(right);
}

// The executable mappings in the text of /proc/PID/maps.
std::vector<MapEvent> parse_maps(std::string_view text);

}  // namespace phaseprof
