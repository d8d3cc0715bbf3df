#include "graph/sent_paths.h"

#include <algorithm>

namespace phaseprof {

void SentPaths::remember(const FileAccess& use) {
  constexpr size_t kMaxEvicted = 256;
  if (use.name == 0) {
    return;
  }
  Sent& slot = slots_[use.name % FileAccess::kNameSlots];
  if (slot.name != 0 && slot.name != use.name) {
    evicted_.push_front(std::move(slot));
    evicted_.resize(std::min(evicted_.size(), kMaxEvicted));
  }
  slot = {use.name, use.path};
}

std::string SentPaths::path_of(const FileAccess& open) const {
  const auto slot = slots_.find(open.name % FileAccess::kNameSlots);
  if (slot == slots_.end() || open.name == 0) {
    return {};
  }
  if (slot->second.name == open.name) {
    return slot->second.path;
  }
  const auto found = std::ranges::find(evicted_, open.name, &Sent::name);
  return found != evicted_.end() ? found->path : "";
}

}  // namespace phaseprof
