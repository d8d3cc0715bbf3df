#include "graph/graph_tracker.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "graph/shared_files.h"

namespace phaseprof {
namespace {

using Action = FileAccess::Action;

// Change times come from a clock that moves only at each tick.
constexpr Nanos kLongestTick = std::chrono::milliseconds(20);

constexpr const char* kWasRunning = "it was already running when the recording began";
constexpr const char* kLateStart = "files that the build wrote earlier were not watched";
constexpr const char* kLostEvents = "some file events were dropped";
constexpr const char* kOverLimit = "there were too many files to keep track of";
constexpr const char* kForgotten = "the files of some of its processes were no longer known";
constexpr const char* kUsesIoUring =
    "it may have opened files through io_uring, where they are not seen";
constexpr const char* kIs32Bit = "it ran a 32-bit program, whose files are not watched";
constexpr const char* kUsesServer = "it connected to a local server, which may have read files";

void note_missed(const char*& missed, const char* reason) {
  missed = missed != nullptr ? missed : reason;
}

// A file was complete when it was last changed, as long as that was while its maker had it. A later
// change is somebody else's, such as a new link, and an earlier one comes from another host's
// clock.
FileInput input_from(const FileMaker& maker, std::optional<Nanos> maker_end, PathKey path,
                     const FileAccess& use) {
  if (maker.is_done) {
    return {maker.process, path, maker.since};
  }
  const bool is_plausible = use.changed >= maker.since - kLongestTick && use.changed <= use.time;
  const Nanos changed = is_plausible ? std::max(use.changed, maker.since) : use.time;
  return maker_end && *maker_end < changed ? FileInput{maker.process, path, *maker_end, true}
                                           : FileInput{maker.process, path, changed};
}

std::vector<FileInput> values_of(const auto& inputs) {
  std::vector<FileInput> values;
  values.reserve(inputs.size());
  for (const auto& [key, input] : inputs) {
    values.push_back(input);
  }
  return values;
}

}  // namespace

void GraphTracker::begin_process(const Process& process, ProcessKey parent,
                                 bool is_seen_from_start) {
  Uses uses{.missed = is_seen_from_start ? nullptr : kWasRunning, .program = process.key};
  if (const auto forker = running_.find(parent); forker != running_.end()) {
    forker->second.has_children = true;
    uses.program = uses.first_program = forker->second.program;
  }
  running_[process.key] = std::move(uses);
}

bool GraphTracker::has_room(Uses& uses) const {
  const bool is_full = uses.size() >= kMaxFilesOfProcess || noted_files_ >= kMaxNotedFiles;
  note_missed(uses.missed, is_full ? kOverLimit : nullptr);
  return !is_full;
}

void GraphTracker::add_inputs(const Process& process, Uses& uses, const FileMakers::Makers& makers,
                              PathKey path, const FileAccess& use) {
  if (makers.empty() || (path != PathKey{} && is_bookkeeping_file(paths_.text(path)))) {
    return;
  }
  for (const FileMaker& maker : makers) {
    if (maker.process != process.row.id && has_room(uses)) {
      uses.inputs[{maker.process, path}] =
          input_from(maker, edges_.end_of(maker.process), path, use);
    }
  }
}

void GraphTracker::add_write(const Process& process, Uses& uses, PathKey path) {
  has_forgotten_writers_ = !edges_.add_maker(process.row.id) || has_forgotten_writers_;
  if (path != PathKey{} && has_room(uses)) {
    uses.writes.insert(path);
  }
}

// Every process inherits descriptors that it never uses, such as the log of the whole build. So one
// counts only if the program that started the process had opened that file itself, as a shell does
// for a redirection.
void GraphTracker::open(const Process& process, Uses& uses, const FileAccess& use) {
  const PathKey path = paths_.path_of(use);
  const bool is_inherited = use.action == Action::kInherit;
  // To open a new, empty file for both reading and writing is not to read it.
  bool reads = use.for_reading && (!use.for_writing || use.version.size > 0);
  bool writes = use.for_writing;
  if (is_inherited) {
    const auto starter = running_.find(uses.first_program);
    reads = reads && starter != running_.end() && starter->second.reads.contains(path);
    writes = writes && written_.was_opened_by(use.version.inode, uses.first_program);
  }
  if (reads) {
    const FileMakers::Makers makers = written_.makers_of(use.version, path);
    add_inputs(process, uses, makers, path, use);
    if (path != PathKey{} && has_room(uses)) {
      uses.reads.insert(path);
    }
    // The event with the file's path, or that of its writer, may have been dropped.
    if (path == PathKey{} ? use.time >= losses_since_
                          : makers.empty() && use.changed + kLongestTick >= losses_since_) {
      note_missed(uses.missed, kLostEvents);
    }
    note_missed(uses.missed, path == PathKey{} || has_forgotten_writers_ ? kOverLimit : nullptr);
  }
  if (writes) {
    const PathKey name = use.is_nameless ? PathKey{} : path;
    const auto opener = is_inherited ? std::nullopt : std::optional(uses.program);
    has_forgotten_writers_ =
        !written_.add_writer(use, path, process.row.id, opener) || has_forgotten_writers_;
    add_write(process, uses, name);
    if (name != PathKey{} && (!is_inherited || use.version.size == 0)) {
      steps_.note_written_file(process.key, paths_.text(name));
    }
  }
}

// A path from a system call may lead through symbolic links, whereas those of open files never do.
std::string GraphTracker::real_path(const Process& process, const std::string& path) const {
  const std::filesystem::path given(path.substr(0, path.find_last_not_of('/') + 1));
  std::string plain = given.lexically_normal();
  if (written_.has_file_in(directory_name(plain))) {
    return plain;
  }
  return (resolve_(process, given.parent_path()) / given.filename()).lexically_normal();
}

// Whoever renames or links a file needs the file's makers, and is a maker of the new path.
void GraphTracker::move(const Process& process, Uses& uses, const FileAccess& use) {
  const FileMakers::Move whole{real_path(process, use.path), real_path(process, use.new_path)};
  const bool is_link = use.action == Action::kLink;
  if (whole.from == whole.to) {
    return;
  }
  std::vector<FileMakers::Move> moves = written_.files_moved_by(whole);
  const bool is_file = !moves.empty() || is_link;
  if (moves.empty()) {
    moves.push_back(whole);
  }
  for (const FileMakers::Move& each : moves) {
    const PathKey from = paths_.find(each.from);
    const PathKey to = paths_.intern(each.to);
    add_inputs(process, uses, written_.makers_at(from), from, use);
    written_.link(from, to, {process.row.id, use.time, true});
    add_write(process, uses, is_file ? to : PathKey{});
    if (is_link) {
      steps_.note_written_file(process.key, each.to);
    } else {
      written_.remove(from);
      steps_.note_renamed_file(process.key, each.from, each.to);
    }
  }
}

void GraphTracker::remove(const Process& process, const FileAccess& use) {
  const std::string path = real_path(process, use.path);
  written_.remove(paths_.find(path));
  steps_.note_deleted_file(process.key, path);
}

void GraphTracker::connect(const Process& process, Uses& uses, const FileAccess& use) {
  if (!is_system_socket(use.path)) {
    note_missed(uses.missed, kUsesServer);
    steps_.note_connection(process, use.time, {use.server_pid, use.server_port});
  }
}

void GraphTracker::apply(const Process& process, Uses& uses, const FileAccess& use) {
  switch (use.action) {
    case Action::kExecute:
      uses.program = process.key;
      [[fallthrough]];
    case Action::kOpen:
    case Action::kInherit:
      open(process, uses, use);
      break;
    case Action::kRename:
    case Action::kLink:
      move(process, uses, use);
      break;
    case Action::kDelete:
      remove(process, use);
      break;
    case Action::kConnect:
      connect(process, uses, use);
      break;
    case Action::kMakeIoUring:
      note_missed(uses.missed, kUsesIoUring);
      break;
    case Action::kRun32Bit:
      note_missed(uses.missed, kIs32Bit);
      break;
    case Action::kLose:
      note_missed(uses.missed, kLostEvents);
      break;
  }
}

void GraphTracker::use(const Process* process, const FileAccess& use) {
  if (process == nullptr) {
    // BPF will not send this path again.
    paths_.path_of(use);
    note_losses(use.time);
    return;
  }
  Uses& uses = running_[process->key];
  const size_t before = uses.size();
  apply(*process, uses, use);
  noted_files_ += uses.size() - before;
}

// A build tool reads the outputs of many steps, and writes files that have nothing to do with them.
// So only a process without children relays its inputs.
void GraphTracker::place_outside_steps(ProcessId process, const Uses& uses) {
  noted_files_ -= uses.size();
  edges_.place_outside_steps(process,
                             uses.has_children ? std::vector<FileInput>() : values_of(uses.inputs));
}

void GraphTracker::end_process(const Process& process, Nanos time, bool has_lost_files) {
  auto entry = running_.extract(process.key);
  if (!entry) {
    return;
  }
  Uses& uses = entry.mapped();
  note_missed(uses.missed, has_lost_files ? kLostEvents : nullptr);
  edges_.end_maker(process.row.id, time);
  if (ended_.is_full()) {
    place_outside_steps(process.row.id, uses);
  } else {
    ended_.add(process.row.id, std::move(uses), steps_.may_join_step(process.key));
  }
}

std::vector<PathId> GraphTracker::sorted_ids(const absl::flat_hash_set<PathKey>& paths) {
  // Ids are given in the order in which the paths were first seen. The files that many steps share
  // then have small ids, which take one or two bytes in the recording.
  std::vector<PathKey> keys(paths.begin(), paths.end());
  std::ranges::sort(keys);
  std::vector<PathId> ids(keys.size());
  std::ranges::transform(keys, ids.begin(), [this](PathKey key) { return paths_.id_of(key); });
  std::ranges::sort(ids);
  return ids;
}

// What a step wrote and read back, such as the compiler's assembly, is not among its reads. What it
// deleted again is not among its writes.
void GraphTracker::end_step(StepRow& step) {
  Uses all{.missed = is_late_ ? kLateStart : nullptr};
  for (const ProcessId process : step.processes) {
    std::optional<Uses> uses = ended_.take(process);
    note_missed(all.missed, uses ? uses->missed : kForgotten);
    if (uses) {
      noted_files_ -= uses->size();
      all.reads.merge(uses->reads);
      all.writes.merge(uses->writes);
      all.inputs.merge(uses->inputs);
    }
    edges_.place_in_step(process, step.id);
  }
  const absl::flat_hash_set<ProcessId> own(step.processes.begin(), step.processes.end());
  absl::erase_if(all.inputs, [&own](const auto& each) { return own.contains(each.second.maker); });
  absl::erase_if(all.reads, [&all](PathKey path) { return all.writes.contains(path); });
  absl::erase_if(all.writes, [this](PathKey path) { return !written_.exists(path); });
  std::vector<FileInput> inputs = values_of(all.inputs);
  for (const FileInput& input : inputs) {
    if (input.path != PathKey{}) {
      all.reads.insert(input.path);
    }
  }
  step.files_read = static_cast<int64_t>(all.reads.size());
  if (all.missed != nullptr) {
    step.missed_reads = all.missed;
  }
  rows_.step_files.push_back({step.id, sorted_ids(all.reads), sorted_ids(all.writes)});
  edges_.add_step(step.id, step.start(), std::move(inputs));
}

void GraphTracker::tend(bool is_last) {
  for (const auto& [process, uses] : ended_.take_outside_steps(is_last)) {
    place_outside_steps(process, uses);
  }
}

}  // namespace phaseprof
