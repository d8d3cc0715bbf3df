#pragma once

#include <map>
#include <memory>
#include <span>

#include "bpf/records.h"
#include "gate/protocol.h"
#include "model/markers.h"

namespace phaseprof {

using GroupPtr = std::shared_ptr<const ProbeGroup>;

// Owns the BPF map entries that describe one file's probe sites, and removes them when it is
// destroyed.
class PlacedSites {
 public:
  struct Counts {
    uint64_t hits = 0;
    uint64_t lost = 0;  // Those that found no room in the ring.
  };

  // `file` is a number for this version of the file. Cookies are taken from `last_cookie`.
  PlacedSites(int map, uint32_t file, std::span<const GroupPtr> groups, uint64_t& last_cookie);
  PlacedSites(const PlacedSites&) = delete;
  PlacedSites& operator=(const PlacedSites&) = delete;
  ~PlacedSites();

  const std::vector<ProbeBatch>& batches() const { return batches_; }
  size_t size() const { return entries_.size(); }
  // Returns the hits since the last call.
  std::map<GroupId, Counts> take_counts();

 private:
  struct Entry {
    GroupId group{};
    uint64_t key = 0;
    pp_site site{};
  };

  int map_;
  std::vector<ProbeBatch> batches_;
  std::vector<Entry> entries_;
};

}  // namespace phaseprof
