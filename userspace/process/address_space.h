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

// The executable mappings of a process. The kernel does not report munmap, and that does no harm:
// no code can run at an unmapped address until a new mapping, which is reported, replaces the old.
class AddressSpace {
 public:
  // Past this limit mappings are dropped: anonymous ones first, and then the oldest.
  static constexpr size_t kMaxMappings = 16384;

  void map(MapEvent event, Nanos time);

  const Mapping* find(uint64_t address) const;
  MappedFile* find_file(uint64_t inode) const;
  const std::vector<Mapping>& mappings() const { return mappings_; }

 private:
  void drop_oldest();

  std::vector<Mapping> mappings_;  // Sorted by address, and never overlapping.
};

// Compares only the low 32 bits, because overlayfs sometimes reports an inode number with the
// layer's number in the high bits.
constexpr bool is_same_inode(uint64_t left, uint64_t right) {
  return static_cast<uint32_t>(left) == static_cast<uint32_t>(right);
}

// The executable mappings in the text of /proc/PID/maps.
std::vector<MapEvent> parse_maps(std::string_view text);

}  // namespace phaseprof
