#include "phases/stack_markers.h"

#include <algorithm>

#include "base/page_size.h"

namespace phaseprof {
namespace {

uint64_t position_of_callee(const Frame& caller) {
  return caller.stack_pointer - kWordBytes;
}

bool can_estimate(const Coverage::Group& group, const Process& process, const CodeFile& file) {
  const ProbeGroup& probes = *group.probes;
  const Marker& marker = probes.marker;
  // A marker that went over its budget has unknown totals, and estimates would not change that.
  return !group.retired_at && group.blocked() != MissReason::kOverBudget &&
         probes.contents.size == file.stamp.size &&
         probes.contents.head_hash == file.stamp.head_hash && marker.kind != MarkerKind::kEndMark &&
         !marker.name_argument && marker.skip.bits == 0 && marker.applies_to(process.exec.tool);
}

// Whether the thread is inside a probe's trap, where it is about to report the start of a call or
// has just reported its end. `entry` is the entry site of the function that contains `address`.
bool is_in_trap(const ProbeGroup& probes, const Site& entry, uint64_t address) {
  const uint64_t offset = raw(entry.offset) + (address - raw(entry.function_start));
  return std::ranges::any_of(probes.sites,
                             [offset](const Site& site) { return offset - raw(site.offset) <= 1; });
}

}  // namespace

std::vector<MarkedCall> find_unprobed_calls(const Coverage& coverage, const Process& process,
                                            std::span<const Frame> frames) {
  std::vector<MarkedCall> calls;
  std::vector<Coverage::Group*> groups;
  // The outermost frame has no caller that would tell where its return address is.
  for (size_t caller = frames.size(); caller-- > 1;) {
    const Frame& frame = frames[caller - 1];
    if (caller + 1 == frames.size() || frame.file != frames[caller].file) {
      groups.clear();
      if (frame.inode != 0 && process.attached.gap(frame.inode)) {
        std::ranges::copy_if(coverage.groups_in(frame.inode), std::back_inserter(groups),
                             [&](const Coverage::Group* group) {
                               return can_estimate(*group, process, **frame.file);
                             });
      }
    }
    for (Coverage::Group* group : groups) {
      for (const Site& site : group->probes->sites) {
        if (frame.address - raw(site.function_start) < site.function_bytes &&
            (caller > 1 || !is_in_trap(*group->probes, site, frame.address))) {
          calls.push_back({{group, &site}, position_of_callee(frames[caller])});
        }
      }
    }
  }
  return calls;
}

bool has_call_at(std::span<const Frame> frames, uint64_t frame) {
  return frames.size() > 1 && std::ranges::count(frames.subspan(1), frame, position_of_callee) != 0;
}

bool rules_out_call(std::span<const Frame> frames, uint64_t frame, uint64_t return_address) {
  for (const Frame& caller : frames.subspan(frames.empty() ? 0 : 1)) {
    if (!caller.has_exact_stack_pointer) {
      return false;
    }
    // A frame has its address in the file, which is at the same place within a page.
    if (caller.function == nullptr && position_of_callee(caller) >= frame) {
      return position_of_callee(caller) != frame ||
             (caller.address + 1 - return_address) % kSmallestPageBytes != 0;
    }
  }
  return false;
}

}  // namespace phaseprof
