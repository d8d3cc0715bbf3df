#include "process/process_table.h"

#include "base/text.h"
#include "process/loader.h"
#include "process/tool_name.h"

namespace phaseprof {

Measures to_measures(const Usage& used, int64_t peak_rss_bytes) {
  return {.cpu_ns = used.cpu_ns,
          .runqueue_ns = used.runqueue_ns,
          .page_faults = used.page_faults,
          .read_bytes = used.read_bytes,
          .written_bytes = used.written_bytes,
          .peak_rss_bytes = peak_rss_bytes};
}

Process* ProcessTable::find(ProcessKey key) {
  const auto found = processes_.find(key);
  return found == processes_.end() ? nullptr : &found->second;
}

Process& ProcessTable::start(const Event& event, const StartEvent& start) {
  const Process* parent = start.parent == event.process ? nullptr : find(start.parent);
  Process& process = processes_[event.process];
  by_pid_[event.pid] = &process;
  process.key = event.process;
  process.row = {next_id(last_process_), std::nullopt, event.pid};
  process.memory_is_suspect = true;
  if (parent != nullptr) {
    process.row.parent_id = parent->row.id;
  }
  const bool inherits = parent != nullptr && start.kind == StartEvent::Kind::kFork;
  if (inherits) {
    process.memory = parent->memory;
    process.attached = parent->attached;
    process.directory = parent->directory;
    process.memory_is_suspect = parent->memory_is_suspect;
  }
  begin_exec(process, event, start);
  process.was_adopted = inherits ? parent->was_adopted : start.kind != StartEvent::Kind::kExec;
  process.exec.inherited = start.kind == StartEvent::Kind::kFork;
  if (inherits) {
    process.exec.tool = parent->exec.tool;
  }
  return process;
}

void ProcessTable::begin_exec(Process& process, const Event& event, const StartEvent& start) {
  if (start.kind == StartEvent::Kind::kExec) {
    // If the UnmapAllEvent was lost, the old program's mappings cannot be told from the new ones.
    process.memory_is_suspect = process.memory_is_suspect || !process.replaced_memory;
    process.replaced_memory.reset();
    process.attached.begin_exec();
    process.has_asked_for_probes = false;
  }
  process.exec = {.id = next_id(last_exec_), .process_id = process.row.id, .start = event.time};
  process.usage_at_exec = start.usage;
  process.usage_so_far = start.usage;
  process.peak_rss_bytes = start.kind == StartEvent::Kind::kExec ? 0 : start.memory.rss_bytes;
  process.executable = start.executable;
  process.root = start.root;
  process.own_pid = start.own_pid;
  process.uid = start.uid;
  process.gid = start.gid;
  process.was_adopted = false;
  process.codegen_samples = 0;
  process.optimizing_samples = 0;
  reread_if_suspect(process, event);
  name_exec(process, start);
}

void ProcessTable::name_exec(Process& process, const StartEvent& start) {
  MappedFile* executable = process.memory.find_file(start.executable.inode.number);
  if (executable != nullptr && !executable->version) {
    executable->version = start.executable;
  }
  // A kernel thread has only its comm. Cut it at the slash, or "kworker/0:1" would be read as a
  // path.
  ToolName tool = executable != nullptr ? tool_name(executable->path, start.argv0)
                                        : tool_name(start.comm.substr(0, start.comm.find('/')));
  if (executable != nullptr && is_dynamic_loader(executable->path)) {
    std::vector<std::string>& arguments = process.command.arguments;
    if (const auto command = command_run_by_loader(arguments); !command.empty()) {
      arguments = std::vector(command.begin(), command.end());
      tool = tool_name(arguments.front());
    }
  }
  process.exec.tool = std::move(tool.name);
  process.exec.version = std::move(tool.version);
  process.exec.path = executable != nullptr ? printable(executable->path) : "";
  process.exec.category = kOtherCategory;
}

void ProcessTable::reread_if_suspect(Process& process, const Event& event) {
  if (!std::exchange(process.memory_is_suspect, false)) {
    return;
  }
  process.memory = {};
  const std::optional<std::string> maps = read_maps_(event.tid);
  process.memory_is_suspect = !maps;
  for (MapEvent& mapping : parse_maps(maps ? *maps : std::string_view())) {
    process.memory.map(std::move(mapping), event.time);
  }
  // /proc shows the present, and the event is in the past. If the expected executable is not
  // mapped, the process has run another program since, or its pid has been reused.
  const uint64_t executable = process.executable.inode.number;
  if (executable != 0 && process.memory.find_file(executable) == nullptr) {
    process.memory = {};
  }
}

void ProcessTable::map(const Event& event, MapEvent mapping) {
  if (const auto found = by_pid_.find(event.pid); found != by_pid_.end()) {
    found->second->memory.map(std::move(mapping), event.time);
  }
}

void ProcessTable::unmap_all(const Event& event) {
  if (const auto found = by_pid_.find(event.pid); found != by_pid_.end()) {
    Process& process = *found->second;
    process.replaced_memory = std::exchange(process.memory, {});
    process.memory_is_suspect = false;
  }
}

void ProcessTable::suspect_all() {
  for (auto& [key, process] : processes_) {
    process.memory_is_suspect = true;
  }
}

void ProcessTable::end_exec(Process& process, Nanos time, const std::optional<Usage>& usage) {
  process.exec.end = time;
  if (usage) {
    Measures used =
        to_measures(usage_between(process.usage_at_exec, *usage), process.peak_rss_bytes);
    used.alloc_bytes = process.exec.used.alloc_bytes;
    used.allocs = process.exec.used.allocs;
    process.exec.used = used;
  }
  rows_.execs.push_back(process.exec);
}

void ProcessTable::remove(Process& process) {
  rows_.processes.push_back(process.row);
  // The pid may already belong to a new process: the kernel frees it shortly before the old process
  // has finished exiting.
  if (const auto found = by_pid_.find(process.row.pid);
      found != by_pid_.end() && found->second == &process) {
    by_pid_.erase(found);
  }
  processes_.erase(ProcessKey{process.key});
}

std::vector<Process*> ProcessTable::all() {
  std::vector<Process*> processes;
  processes.reserve(processes_.size());
  for (auto& [key, process] : processes_) {
    processes.push_back(&process);
  }
  return processes;
}

}  // namespace phaseprof
