#include "probes/placed_sites.h"

#include <bpf/bpf.h>

#include <bitset>

#include "base/page_size.h"
#include "model/machine.h"

namespace phaseprof {
namespace {

pp_site describe(const Marker& marker, const Site& site) {
  static_assert(PP_GO_COLLECTED == static_cast<int>(Allocator::kGoCollected));
  static_assert(PP_FOCUS_LEAVE_SEQUENCE == static_cast<int>(Focus::kLeaveSequence));
  pp_site result{.id = raw(site.id),
                 .allocator = raw(site.allocator),
                 .focus = raw(site.focus),
                 .return_slot = site.return_slot};
  const bool is_mark = site.role == Site::Role::kMark || site.role == Site::Role::kEndMark;
  result.flags = (site.role == Site::Role::kEnter ? PP_SITE_ENTRY : 0) |
                 (is_mark ? PP_SITE_PROCESS_USAGE : 0) | (site.is_go ? PP_SITE_GO : 0);
  if (site.role != Site::Role::kNone && !site.is_exit) {
    result.skip_bits = marker.skip.bits;
    result.skip_register =
        site.is_go ? kGoArguments.at(marker.skip.position) : kCArguments.at(marker.skip.position);
  }
  if (marker.name_argument && site.role != Site::Role::kNone) {
    const auto [type, position] = *marker.name_argument;
    const auto registers = type == NameArgument::Type::kGoString
                               ? std::span<const uint8_t>(kGoArguments)
                               : std::span<const uint8_t>(kCArguments);
    const bool has_length = type != NameArgument::Type::kCString;
    result.flags |= has_length ? PP_SITE_NAME_SLICE : PP_SITE_NAME_STRING;
    result.name_register = registers[position];
    result.length_register = registers[position + (has_length ? 1 : 0)];
  }
  return result;
}

}  // namespace

// The BPF program tells the probes of a batch apart by their offset within a page. The few that
// share one go into a further batch.
PlacedSites::PlacedSites(int map, uint32_t file, std::span<const GroupPtr> groups,
                         uint64_t& last_cookie)
    : map_(map) {
  const auto generation = static_cast<uint32_t>(last_cookie);
  std::vector<std::bitset<kSmallestPageBytes>> taken;
  for (const GroupPtr& group : groups) {
    const bool is_allocator = group->marker.kind == MarkerKind::kAllocator;
    for (const Site& site : group->sites) {
      const uint64_t slot = raw(site.offset) % kSmallestPageBytes;
      size_t batch = 0;
      while (batch < batches_.size() &&
             (taken[batch][slot] || batches_[batch].is_for_allocator != is_allocator)) {
        ++batch;
      }
      if (batch == batches_.size()) {
        batches_.push_back({++last_cookie, is_allocator});
        taken.emplace_back();
      }
      taken[batch][slot] = true;
      batches_[batch].offsets.push_back(raw(site.offset));
      Entry& entry =
          entries_.emplace_back(Entry{group->id, batches_[batch].cookie * kSmallestPageBytes + slot,
                                      describe(group->marker, site)});
      entry.site.file = file;
      entry.site.generation = generation;
      bpf_map_update_elem(map_, &entry.key, &entry.site, BPF_ANY);
    }
  }
}

PlacedSites::~PlacedSites() {
  for (const Entry& entry : entries_) {
    bpf_map_delete_elem(map_, &entry.key);
  }
}

std::map<GroupId, PlacedSites::Counts> PlacedSites::take_counts() {
  std::map<GroupId, Counts> counts;
  for (Entry& entry : entries_) {
    if (pp_site latest{}; bpf_map_lookup_elem(map_, &entry.key, &latest) == 0) {
      counts[entry.group].hits += latest.hits - entry.site.hits;
      counts[entry.group].lost += latest.lost - entry.site.lost;
      entry.site = latest;
    }
  }
  return counts;
}

}  // namespace phaseprof
