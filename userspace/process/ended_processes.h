#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "model/ids.h"

namespace phaseprof {

// Says whether a step that lists an ended process may still be added. It is empty if none can be.
using MayJoinStep = std::function<bool()>;

// Keeps something about each ended process until it is known which step the process was part of.
// That can take long: the first command of a configure script ends minutes before its step does.
template <typename Data>
class EndedProcesses {
 public:
  static constexpr size_t kMaxProcesses = 200'000;

  bool is_full() const { return entries_.size() >= kMaxProcesses; }
  size_t size() const { return entries_.size(); }

  void add(ProcessId process, Data data, MayJoinStep may_join_step) {
    entries_.insert_or_assign(process, Entry{std::move(data), std::move(may_join_step)});
  }

  std::optional<Data> take(ProcessId process) {
    auto entry = entries_.extract(process);
    return entry ? std::optional(std::move(entry.mapped().data)) : std::nullopt;
  }

  // Removes and returns the processes that no step will list, or all of them.
  std::vector<std::pair<ProcessId, Data>> take_outside_steps(bool takes_all = false) {
    std::vector<std::pair<ProcessId, Data>> taken;
    for (auto at = entries_.begin(); at != entries_.end();) {
      const auto entry = at++;
      const MayJoinStep& may_join_step = entry->second.may_join_step;
      if (takes_all || !may_join_step || !may_join_step()) {
        taken.emplace_back(entry->first, std::move(entry->second.data));
        entries_.erase(entry);
      }
    }
    return taken;
  }

 private:
  struct Entry {
    Data data;
    MayJoinStep may_join_step;
  };

  absl::flat_hash_map<ProcessId, Entry> entries_;
};

}  // namespace phaseprof
