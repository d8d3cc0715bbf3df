#include "naming/generated_code.h"

#include <algorithm>

namespace phaseprof {

void GeneratedCode::add(const std::vector<FrameRow>& frames, const LookupContext& lookup_context) {
  // A process that has exited may have no root any more.
  if (lookup_context.root || !lookup_context_.root) {
    lookup_context_ = lookup_context;
  }
  waiting_.insert(waiting_.end(), frames.begin(), frames.end());
}

size_t GeneratedCode::hash_of_name_at(uint64_t address) const {
  const std::string* name = map_.find(address);
  return name != nullptr ? std::hash<std::string>()(*name) : 0;
}

bool GeneratedCode::update(bool may_wait, const Named& named) {
  const uint64_t lines_before = map_.lines_added();
  const bool has_answered = map_.refresh(lookup_context_);
  const bool are_names_right =
      map_.lines_added() == lines_before || std::ranges::all_of(given_, [this](const auto& entry) {
        return hash_of_name_at(entry.first) == entry.second;
      });
  may_wait = may_wait && waiting_.size() <= kMaxWaitingFrames;
  if (given_.size() > kMaxWaitingFrames) {
    given_.clear();
  }
  std::erase_if(waiting_, [&](const FrameRow& frame) {
    const std::string* name = map_.find(frame.address);
    if (name == nullptr && may_wait) {
      return false;
    }
    given_[frame.address] = hash_of_name_at(frame.address);
    named(frame, name);
    return true;
  });
  return has_answered && are_names_right;
}

}  // namespace phaseprof
