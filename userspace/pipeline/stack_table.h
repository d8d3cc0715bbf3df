#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <span>
#include <vector>

#include "model/rows.h"
#include "naming/namer.h"
#include "unwind/unwinder.h"

namespace phaseprof {

// Gives equal frames and equal stacks one id, and asks for the name of each new frame.
class StackTable {
 public:
  using LookupContextSource = std::function<LookupContext()>;

  StackTable(Rows& rows, bool counts_leaves) : rows_(rows), counts_leaves_(counts_leaves) {}

  // `frames` are leaf first, and each has a file.
  StackId intern(StackOutcome outcome, std::span<const Frame> frames,
                 const LookupContextSource& lookup_context);
  void forget(FileId file);
  // Forgets which stacks have been written, so that their rows are written again when next used.
  // Frames are forgotten too once there are many, and the result says whether they were.
  bool start_afresh();

  NameRequests take_requests() { return std::exchange(requests_, {}); }
  size_t files() const { return frames_.size(); }

 private:
  using FrameIds = absl::flat_hash_map<uint64_t, FrameId>;

  FrameId add_frame(const Frame& frame, const LookupContextSource& lookup_context);

  Rows& rows_;
  bool counts_leaves_;
  NameRequests requests_;
  absl::flat_hash_map<FileId, FrameIds> frames_;
  // By a hash of the frames. The odds that any two of a full table's stacks share one are 1 in
  // 10^9.
  absl::flat_hash_map<uint64_t, StackId> stacks_;
  std::vector<FrameId> ids_;
  FrameId last_frame_{};
  FrameId last_forgotten_frame_{};
  StackId last_stack_{};
};

}  // namespace phaseprof
