#include "graph/sent_paths.h"

#include <algorithm>

namespace phaseprof {

void SentPaths::complete(FileAccess& open) {
  constexpr size_t kMaxEvicted = 256;
  if (open.name == 0) {
    return;
  }
  Sent& slot = slots_[open.name % FileAccess::kNameSlots];
  if (!open.path.empty()) {
    if (slot.name != 0 && slot.name != open.name) {
      evicted_.push_front(std::move(slot));
      evicted_.resize(std::min(evicted_.size(), kMaxEvicted));
    }
    slot = {open.name, open.path};
  } else if (slot.name == open.name) {
    open.path = slot.path;
  } else if (const auto found = std::ranges::find(evicted_, open.name, &Sent::name);
             found != evicted_.end()) {
    open.path = found->path;
  }
}

}  // namespace phaseprof
