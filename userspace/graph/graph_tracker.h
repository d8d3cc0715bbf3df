#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <functional>

#include "graph/edges.h"
#include "graph/file_makers.h"
#include "graph/path_table.h"
#include "process/ended_processes.h"
#include "steps/step_tracker.h"

namespace phaseprof {

// Works out which steps each step needs, from the files that their processes open.
//
// A step needs another if it read a file that the other wrote, renamed or linked:
//
//   sh -c 'gen > a.tmp && mv a.tmp a.h'   step 1 writes inode 7, and its path becomes a.h
//   gcc -c a.c                            step 2 opens inode 7, so it needs step 1
//
// Everything is first noted by process, because the StepTracker says only when a step ends which
// processes were in it. The step then gets its files, and its edges as soon as the processes that
// made its inputs are in steps too. docs/graph.md lists what cannot be seen this way.
class GraphTracker {
 public:
  static constexpr size_t kMaxFilesOfProcess = 200'000;
  // In all the processes that are running, or whose steps have not ended.
  static constexpr size_t kMaxNotedFiles = 20'000'000;

  // Follows the symbolic links in the path of a directory, as the process would.
  using DirectoryResolver = std::function<std::string(const Process&, const std::string&)>;

  // `steps` is told of the files that are written, so that it can name steps after them.
  GraphTracker(StepTracker& steps, DirectoryResolver resolve, Rows& rows, PathId& last_path)
      : steps_(steps),
        resolve_(std::move(resolve)),
        rows_(rows),
        paths_(rows.paths, last_path),
        written_(paths_),
        edges_(paths_, rows.edges) {}

  void begin_process(const Process& process, ProcessKey parent, bool is_seen_from_start);
  // `process` is null if its start was lost.
  void use(const Process* process, const FileAccess& use);
  bool knows_path_of(const FileAccess& open) const { return paths_.knows_path_of(open); }
  // From `time` on, some file events may have been dropped.
  void note_losses(Nanos time) { losses_since_ = std::min(losses_since_, time); }
  // The build began before it was watched, so the makers of some files will never be known.
  void note_late_start() { is_late_ = true; }
  // Call this before the StepTracker hears of the end.
  void end_process(const Process& process, Nanos time, bool has_lost_files);
  // Fills in the step's row, and adds the rows of its files and edges.
  void end_step(StepRow& step);
  // Forgets the ended processes that turned out to be in no step.
  void tend(bool is_last = false);

  size_t size() const { return running_.size() + ended_.size(); }

 private:
  struct Uses {
    absl::flat_hash_set<PathKey> reads;
    absl::flat_hash_set<PathKey> writes;
    absl::flat_hash_map<std::pair<ProcessId, PathKey>, FileInput> inputs;
    const char* missed = nullptr;  // Why there may be more.
    bool has_children = false;
    // The process whose exec started the program that this one runs, and that which it ran when it
    // was forked. A shell and its subshells have one `program`.
    ProcessKey program{};
    ProcessKey first_program{};

    size_t size() const { return reads.size() + writes.size() + inputs.size(); }
  };

  bool has_room(Uses& uses) const;
  void apply(const Process& process, Uses& uses, const FileAccess& use);
  void open(const Process& process, Uses& uses, const FileAccess& use);
  void add_inputs(const Process& process, Uses& uses, const FileMakers::Makers& makers,
                  PathKey path, const FileAccess& use);
  void add_write(const Process& process, Uses& uses, PathKey path);
  void move(const Process& process, Uses& uses, const FileAccess& use);
  void remove(const Process& process, const FileAccess& use);
  void connect(const Process& process, Uses& uses, const FileAccess& use);
  std::string real_path(const Process& process, const std::string& path) const;
  void place_outside_steps(ProcessId process, const Uses& uses);
  std::vector<PathId> sorted_ids(const absl::flat_hash_set<PathKey>& paths);

  StepTracker& steps_;
  DirectoryResolver resolve_;
  Rows& rows_;
  PathTable paths_;
  FileMakers written_;
  Edges edges_;
  absl::flat_hash_map<ProcessKey, Uses> running_;
  EndedProcesses<Uses> ended_;
  size_t noted_files_ = 0;
  Nanos losses_since_ = Nanos::max();
  bool is_late_ = false;
  bool has_forgotten_writers_ = false;  // A table of them has overflowed.
};

}  // namespace phaseprof
