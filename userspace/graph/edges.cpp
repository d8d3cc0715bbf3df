#include "graph/edges.h"

#include <algorithm>

namespace phaseprof {
namespace {

// A parent learns of its child's exit, and may start the next step, before the child is torn down.
constexpr Nanos kLongestTeardown = std::chrono::milliseconds(50);
// Processes outside steps may relay each other's files in a circle.
constexpr int kMaxRelays = 1000;

}  // namespace

bool Edges::add_maker(ProcessId process) {
  if (makers_.size() < kMaxMakers) {
    makers_.try_emplace(process);
  }
  return makers_.contains(process);
}

void Edges::end_maker(ProcessId process, Nanos time) {
  if (const auto maker = makers_.find(process); maker != makers_.end()) {
    maker->second.end = time;
  }
}

std::optional<Nanos> Edges::end_of(ProcessId maker) const {
  const auto found = makers_.find(maker);
  return found != makers_.end() ? found->second.end : std::nullopt;
}

void Edges::place(ProcessId process, StepId step) {
  const auto maker = makers_.find(process);
  if (maker == makers_.end()) {
    return;
  }
  maker->second.is_placed = true;
  maker->second.step = step;
  if (auto readers = waiting_for_.extract(process)) {
    for (Reader& reader : readers.mapped()) {
      advance(std::move(reader));
    }
  }
}

void Edges::place_in_step(ProcessId process, StepId step) {
  place(process, step);
}

void Edges::place_outside_steps(ProcessId process, std::vector<FileInput> relayed) {
  if (makers_.contains(process) && !relayed.empty() && relayed.size() <= kMaxRelayedInputs) {
    relayed_[process] = std::move(relayed);
  }
  place(process, {});
}

// A file that was completed only after the step had started is not what the build tool waited for.
// It is something that concurrent steps share, and an edge for it could close a cycle.
void Edges::add_step(StepId step, Nanos start, std::vector<FileInput> inputs) {
  for (FileInput& input : inputs) {
    if (input.is_maker_end && input.ready <= start + kLongestTeardown) {
      input.ready = std::min(input.ready, start);
    }
  }
  std::erase_if(inputs, [start](const FileInput& input) { return input.ready > start; });
  advance({.step = step, .start = start, .unplaced = std::move(inputs)});
}

void Edges::advance(Reader reader) {
  while (!reader.unplaced.empty()) {
    const FileInput input = reader.unplaced.back();
    const auto maker = makers_.find(input.maker);
    if (maker != makers_.end() && !maker->second.is_placed) {
      waiting_for_[input.maker].push_back(std::move(reader));
      return;
    }
    reader.unplaced.pop_back();
    const StepId step = maker != makers_.end() ? maker->second.step : StepId{};
    if (step != StepId{} && step != reader.step && input.ready <= reader.start) {
      FileInput& latest = reader.latest.try_emplace(step, input).first->second;
      latest = input.ready > latest.ready ? input : latest;
    } else if (const auto relayed = relayed_.find(input.maker);
               relayed != relayed_.end() && ++reader.relays <= kMaxRelays) {
      reader.unplaced.insert(reader.unplaced.end(), relayed->second.begin(), relayed->second.end());
    }
  }
  add_rows(reader);
}

void Edges::add_rows(const Reader& reader) {
  const auto first = static_cast<ptrdiff_t>(rows_.size());
  for (const auto& [needed, input] : reader.latest) {
    rows_.push_back(
        {reader.step, needed, input.ready,
         input.path != PathKey{} ? std::optional(paths_.id_of(input.path)) : std::nullopt});
  }
  std::ranges::sort(rows_.begin() + first, rows_.end(), {}, &EdgeRow::needs_id);
}

}  // namespace phaseprof
