#include "analysis/stacks/stack_tally.h"

#include <cmath>

namespace phaseprof {
namespace {

size_t bytes_of_path(const std::vector<uint32_t>& path) {
  constexpr size_t kTableEntryBytes = 128;
  return path.size() * sizeof(uint32_t) + kTableEntryBytes;
}

}  // namespace

uint32_t StackTally::id_of(Label label) {
  const auto [entry, is_new] = ids_.try_emplace(label.text, labels_.size());
  if (is_new) {
    constexpr size_t kLabelEntryBytes = 192;
    label_bytes_ += 2 * label.text.size() + kLabelEntryBytes;
    labels_.push_back(std::move(label));
  }
  return entry->second;
}

void StackTally::add_stack(std::vector<uint32_t> path, Counts counts) {
  const auto [entry, is_new] = stacks_.try_emplace(std::move(path));
  bytes_ += is_new ? bytes_of_path(entry->first) : 0;
  entry->second.count += counts.count;
  entry->second.base_count += counts.base_count;
}

void StackTally::add(LabelledStacks stacks, double weight, bool is_base) {
  std::vector<uint32_t> ids;
  ids.reserve(stacks.labels.size());
  const bool has_room = label_bytes_ <= max_bytes_ / 2;
  const Label rare{std::string(kRareLabel), Label::Kind::kReason};
  for (Label& label : stacks.labels) {
    const bool is_kept = has_room || label.kind <= Label::Kind::kPhase || ids_.contains(label.text);
    ids.push_back(is_kept ? id_of(std::move(label)) : id_of(rare));
  }
  // Room is made before adding, so that a single recording is never shortened.
  for (int64_t count = 1; bytes_ > max_bytes_ / (count == 1 ? 1 : 2) && count < INT32_MAX;
       count *= 2) {
    shorten_stacks_up_to(count);
  }
  for (LabelledStacks::Stack& stack : stacks.stacks) {
    for (uint32_t& label : stack.labels) {
      label = ids[label];
    }
    const int64_t count = std::llround(weight * static_cast<double>(stack.count));
    const auto is_rare = [&](uint32_t id) { return labels_[id].text == rare.text; };
    if (const auto cut =
            has_room ? stack.labels.end() : std::ranges::find_if(stack.labels, is_rare);
        cut != stack.labels.end()) {
      stack.labels.erase(cut + 1, stack.labels.end());
      rare_samples_ += count;
    }
    add_stack(std::move(stack.labels), {is_base ? 0 : count, is_base ? count : 0});
  }
}

void StackTally::shorten_stacks_up_to(int64_t count) {
  const uint32_t rare = id_of({std::string(kRareLabel), Label::Kind::kReason});
  absl::flat_hash_map<std::vector<uint32_t>, Counts> shortened;
  for (auto at = stacks_.begin(); at != stacks_.end();) {
    const auto entry = at++;
    const auto& [path, counts] = *entry;
    if (counts.count + counts.base_count > count || path.back() == rare) {
      continue;
    }
    const auto is_context = [this](uint32_t id) { return labels_[id].kind <= Label::Kind::kPhase; };
    std::vector<uint32_t> context(path.begin(), std::ranges::find_if_not(path, is_context));
    context.push_back(rare);
    Counts& sum = shortened[std::move(context)];
    sum = {sum.count + counts.count, sum.base_count + counts.base_count};
    rare_samples_ += counts.count;
    bytes_ -= bytes_of_path(path);
    stacks_.erase(entry);
  }
  for (const auto& [path, counts] : shortened) {
    add_stack(path, counts);
  }
}

LabelledStacks StackTally::finish() {
  LabelledStacks all{std::move(labels_)};
  all.stacks.reserve(stacks_.size());
  for (auto at = stacks_.begin(); at != stacks_.end();) {
    auto node = stacks_.extract(at++);
    all.stacks.push_back({std::move(node.key()), node.mapped().count, node.mapped().base_count});
  }
  stacks_ = {};
  return sorted(std::move(all));
}

}  // namespace phaseprof
