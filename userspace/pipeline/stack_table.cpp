#include "pipeline/stack_table.h"

#include <absl/hash/hash.h>

namespace phaseprof {
namespace {

// Past these limits a table is cleared. A stack or frame that recurs then just gets a second id.
constexpr size_t kMaxStacks = 200'000;
constexpr size_t kMaxFramesPerFile = 500'000;
constexpr size_t kMaxKeptFrames = 100'000;

}  // namespace

FrameId StackTable::add_frame(const Frame& frame, const LookupContextSource& lookup_context) {
  const CodeFilePtr& file = *frame.file;
  NameRequests::Request& request = requests_.by_file[file->id];
  if (request.frames.empty()) {
    request.file = file;
    request.lookup_context = lookup_context();
  }
  request.frames.push_back({next_id(last_frame_), file->id, frame.address});
  if (frame.function != nullptr) {
    request.functions.push_back(*frame.function);
  }
  return last_frame_;
}

StackId StackTable::intern(StackOutcome outcome, std::span<const Frame> frames,
                           const LookupContextSource& lookup_context) {
  ids_.clear();
  const CodeFilePtr* file = nullptr;
  FrameIds* known = nullptr;
  for (size_t at = frames.size(); at-- > 0;) {
    const Frame& frame = frames[at];
    if (known == nullptr || frame.file != file) {
      file = frame.file;
      known = &frames_[(*file)->id];
    }
    if (known->size() >= kMaxFramesPerFile) {
      known->clear();
    }
    FrameId& id = (*known)[frame.address];
    if (id == FrameId{}) {
      id = add_frame(frame, lookup_context);
    }
    ids_.push_back(id);
  }
  ++requests_.samples;
  if (counts_leaves_ && file != nullptr && (*file)->kind == CodeFile::Kind::kElf) {
    NameRequests::Request& request = requests_.by_file[(*file)->id];
    request.file = *file;
    request.leaves.push_back(ids_.back());
  }
  if (stacks_.size() >= kMaxStacks) {
    stacks_.clear();
  }
  const std::string_view bytes(reinterpret_cast<const char*>(ids_.data()),
                               ids_.size() * sizeof(FrameId));
  const auto [entry, is_new] = stacks_.try_emplace(absl::HashOf(outcome, bytes));
  if (is_new) {
    entry->second = next_id(last_stack_);
    rows_.stacks.push_back({last_stack_, outcome, ids_});
  }
  return entry->second;
}

bool StackTable::start_afresh() {
  stacks_.clear();
  if (raw(last_frame_) - raw(last_forgotten_frame_) < kMaxKeptFrames) {
    return false;
  }
  last_forgotten_frame_ = last_frame_;
  for (auto& [file, ids] : frames_) {
    ids.clear();
  }
  return true;
}

void StackTable::forget(FileId file) {
  if (frames_.erase(file) != 0) {
    requests_.released.push_back(file);
  }
}

}  // namespace phaseprof
