#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/fd.h"
#include "bpf/causes/records.h"
#include "bpf/records.h"
#include "capture/target.h"
#include "model/events.h"

struct phaseprof_bpf;

namespace phaseprof {

struct ProgramOptions {
  Target target;
  uint32_t sample_ring_bytes = 0;
  uint32_t event_ring_bytes = 0;
  uint32_t busy_ring_bytes = 0;  // 0 for no busy intervals.
  uint32_t file_ring_bytes = 0;  // 0 if files are not watched.
  uint32_t wait_ring_bytes = 0;  // 0 if waits are not watched.
  bool wait_stacks = false;
  bool has_focus = false;
  bool markers = false;
  bool allocations = false;
  bool progress = false;
  std::vector<std::string> variables;  // To report at each exec.
};

struct KernelSymbol {
  std::string name;
  uint64_t offset = 0;
};

// The programs and maps that the gate needs, in the order in which their descriptors are sent.
enum class GatePart : uint8_t {
  kInspectThread,
  kReportProbing,
  kOnFork,
  kOnExec,
  kOnExit,
  kProbedProcesses,
  kLineage,
  kOnMarker,
  kOnAllocator,  // Missing unless allocations are counted.
};

// The BPF programs and their maps.
class Programs {
 public:
  explicit Programs(const ProgramOptions& options);

  // Nothing else may be called before this has returned.
  void load();
  // Starts following the target, with whatever of it is already running.
  void follow();
  // Follows another cgroup from now on, with whatever is already running there.
  void follow_cgroup(uint64_t id) const;
  // Reports what each running process has used, if the options allow for it.
  void report_progress() const;
  // Makes the next open of each file carry its path.
  void forget_sent_paths() const;
  // Has every sample and process event wake the rings' reader, and not only a ring that is filling.
  void wake_at_next_record(bool is_wanted) const;
  // Stops, and reports whatever is still running.
  void release();

  // Lets the sampler read the memory of processes that map this file. For one thread at a time.
  void add_compiler(const pp_compiler_key& file, const pp_compiler& compiler) const;
  void remove_compiler(const pp_compiler_key& file) const;

  int sampler() const;
  int marker_program() const;
  std::vector<int> gate_parts() const;
  int sample_ring() const;
  int event_ring() const;
  int sighting_ring() const;
  int busy_ring() const;
  int file_ring() const;
  int wait_ring() const;
  int site_map() const;

  // These may be called from any thread, but name_kernel_address() from only one.
  pp_counters counters() const;
  // Stops the BPF programs from announcing this version of the file again before `time`.
  void mute(const Sighting& sighting, Nanos time) const;
  std::set<int> pids() const;
  // In order. Empty if the kernel would not list them.
  std::optional<std::vector<ProcessKey>> processes() const;
  // By program. Known only while somebody has the kernel's BPF statistics on.
  std::map<std::string, Nanos> run_times() const;
  std::optional<KernelSymbol> name_kernel_address(uint64_t address) const;

 private:
  std::unique_ptr<phaseprof_bpf, void (*)(phaseprof_bpf*)> skeleton_;
};

// While the descriptor is open, the kernel times every BPF program on the host.
Fd enable_bpf_statistics();

}  // namespace phaseprof
