#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "graph/path_table.h"
#include "model/graph_rows.h"

namespace phaseprof {

// A file that one process made and another read.
struct FileInput {
  ProcessId maker{};
  PathKey path{};
  Nanos ready{};
  // The file was changed again by somebody else, so `ready` is only when its maker ended.
  bool is_maker_end = false;
};

// Turns the files that pass between processes into edges between steps.
//
// Which step a process is part of is known only when that step ends, and a reader's step can end
// first: cargo compiles a crate's dependents while the crate itself is still being compiled. So a
// step's edges wait here until all the makers of its inputs are placed.
class Edges {
 public:
  static constexpr size_t kMaxMakers = 1'000'000;
  static constexpr size_t kMaxRelayedInputs = 64;

  Edges(PathTable& paths, std::vector<EdgeRow>& rows) : paths_(paths), rows_(rows) {}

  // Returns false if there is no room for another.
  bool add_maker(ProcessId process);
  void end_maker(ProcessId process, Nanos time);
  std::optional<Nanos> end_of(ProcessId maker) const;

  void place_in_step(ProcessId process, StepId step);
  // Whoever reads a file of this process then needs `relayed` in its stead. That carries an edge
  // across a `cp` that is no step.
  void place_outside_steps(ProcessId process, std::vector<FileInput> relayed);

  void add_step(StepId step, Nanos start, std::vector<FileInput> inputs);

 private:
  struct Maker {
    std::optional<Nanos> end;
    bool is_placed = false;
    StepId step{};
  };

  struct Reader {
    StepId step{};
    Nanos start{};
    std::vector<FileInput> unplaced;
    absl::flat_hash_map<StepId, FileInput> latest;  // Of the inputs from each step.
    int relays = 0;
  };

  void place(ProcessId process, StepId step);
  void advance(Reader reader);
  void add_rows(const Reader& reader);

  PathTable& paths_;
  std::vector<EdgeRow>& rows_;
  absl::flat_hash_map<ProcessId, Maker> makers_;
  absl::flat_hash_map<ProcessId, std::vector<FileInput>> relayed_;
  absl::flat_hash_map<ProcessId, std::vector<Reader>> waiting_for_;
};

}  // namespace phaseprof
