#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <functional>
#include <optional>

#include "model/events.h"
#include "model/rows.h"
#include "process/address_space.h"
#include "process/attached_files.h"

namespace phaseprof {

struct Process {
  ProcessKey key{};
  ProcessRow row;
  ExecRow exec;  // The program that it runs now.
  Usage usage_at_exec;
  Usage usage_so_far;  // As last reported.
  int64_t peak_rss_bytes = 0;
  std::vector<std::string> variables;
  CommandEvent command;   // Of the exec that is under way.
  std::string directory;  // Where its program started to work. Empty if that is not known.
  FileVersion executable;
  RootKey root{};
  int own_pid = 0;
  uint32_t uid = 0;
  uint32_t gid = 0;
  bool was_adopted = false;        // Its program started before it came into view.
  int64_t codegen_samples = 0;     // Of this program, in phases whose category is "codegen",
  int64_t optimizing_samples = 0;  // and those of them that were in an optimization pass.
  AttachedFiles attached;
  bool has_asked_for_probes = false;  // For the program that it runs now.

  AddressSpace memory;
  std::optional<AddressSpace> replaced_memory;  // The old program's, while an exec is under way.
  bool memory_is_suspect = false;

  const AddressSpace& exec_memory() const { return replaced_memory ? *replaced_memory : memory; }
};

// The processes of the target, from their events. Rows are added as they become complete.
class ProcessTable {
 public:
  // Gives the text of /proc/TID/maps. It is asked only about processes that are older than the
  // recording, and after mapping records were lost. If it gives no value, it is asked again later.
  using MapsReader = std::function<std::optional<std::string>(int tid)>;

  ProcessTable(MapsReader read_maps, Rows& rows) : read_maps_(std::move(read_maps)), rows_(rows) {}

  Process* find(ProcessKey key);
  Process& start(const Event& event, const StartEvent& start);
  void map(const Event& event, MapEvent mapping);
  void unmap_all(const Event& event);
  void suspect_all();
  void reread_if_suspect(Process& process, const Event& event);

  // Without `usage`, the end of the program was not seen and what it used is unknown.
  void end_exec(Process& process, Nanos time, const std::optional<Usage>& usage);
  void begin_exec(Process& process, const Event& event, const StartEvent& start);
  void remove(Process& process);

  std::vector<Process*> all();
  size_t size() const { return processes_.size(); }

 private:
  void name_exec(Process& process, const StartEvent& start);

  MapsReader read_maps_;
  Rows& rows_;
  absl::node_hash_map<ProcessKey, Process> processes_;
  absl::flat_hash_map<int, Process*> by_pid_;
  ProcessId last_process_{};
  ExecId last_exec_{};
};

// Allocations are left unknown: only whoever knows what was probed can vouch for them.
Measures to_measures(const Usage& used, int64_t peak_rss_bytes);

}  // namespace phaseprof
