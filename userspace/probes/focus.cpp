#include "probes/focus.h"

namespace phaseprof {
namespace {

Focus focus_of(const Site& site, bool may_match) {
  using Role = Site::Role;
  if (site.role == Role::kMark || site.role == Role::kEndMark) {
    return site.role == Role::kMark && may_match ? Focus::kEnterSequence : Focus::kLeaveSequence;
  }
  if (site.role == Role::kScope) {
    return may_match ? Focus::kEnterScope : Focus::kEnterOtherScope;
  }
  if (site.role == Role::kEndScope) {
    return Focus::kLeaveScope;
  }
  const bool enters = site.role == Role::kEnter;
  const bool leaves = site.is_exit && !site.condition;
  if (!may_match || enters == leaves) {
    return Focus::kNone;
  }
  if (site.is_go) {
    return enters ? Focus::kEnterGoroutine : Focus::kLeaveGoroutine;
  }
  return enters ? Focus::kEnterFrame : Focus::kLeaveFrame;
}

}  // namespace

void set_focus(std::string_view glob, ProbeGroup& group) {
  const Marker& marker = group.marker;
  if (marker.kind == MarkerKind::kCalls || marker.kind == MarkerKind::kAllocator) {
    return;
  }
  for (Site& site : group.sites) {
    const std::string& name = marker.kind == MarkerKind::kHeader ? site.name : marker.name;
    site.focus = focus_of(site, marker.name_argument || matches_glob(glob, name));
  }
}

}  // namespace phaseprof
