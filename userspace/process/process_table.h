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
  CommandEvent command;   // The command line of the exec in progress.
  std::string directory;  // The working directory at the last exec. Empty if it is not known.
  FileVersion executable;
  RootKey root{};
  int own_pid = 0;
  uint32_t uid = 0;
  uint32_t gid = 0;
  bool was_adopted = false;  // The program was already running when the profiler first saw it.
  // The program's samples in phases whose category is "codegen", and how many of those were in an
  // optimization pass.
  int64_t codegen_samples = 0;
  int64_t optimizing_samples = 0;
  AttachedFiles attached;
  bool has_asked_for_probes = false;  // Reset at each exec.

  AddressSpace memory;
  // The old program's mappings, while an exec is in progress.
  std::optional<AddressSpace> replaced_memory;
  // Mapping records may have been missed, so `memory` must be read again from /proc.
  bool memory_is_suspect = false;

  const AddressSpace& exec_memory() const { return replaced_memory ? *replaced_memory : memory; }
};

// The profiled processes, kept up to date from their events. A row is added to `rows` when its
// process or program ends.
class ProcessTable {
 public:
  // Returns the text of /proc/TID/maps. It is called only for processes that are older than the
  // recording, and after mapping records were lost. If it returns no value, it is called again
  // later.
  using MapsReader = std::function<std::optional<std::string>(int tid)>;

  ProcessTable(MapsReader read_maps, Rows& rows) : read_maps_(std::move(read_maps)), rows_(rows) {}

  Process* find(ProcessKey key);
  Process& start(const Event& event, const StartEvent& start);
  void map(const Event& event, MapEvent mapping);
  void unmap_all(const Event& event);
  void suspect_all();
  void reread_if_suspect(Process& process, const Event& event);

  // `usage` is empty if the program's end was not seen. Its resource usage is then unknown.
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

// Leaves the allocation counts unknown, because only the caller knows whether the allocator was
// probed.
Measures to_measures(const Usage& used, int64_t peak_rss_bytes);

}  // namespace phaseprof
