#include "gate/kernel_side.h"

#include <bpf/bpf.h>

#include <cerrno>
#include <cstring>

#include "base/error.h"

namespace phaseprof {
namespace {

// The program reads its arguments from `context`, and writes its results there.
template <typename Context>
void call(int program, Context& context) {
  bpf_test_run_opts run{.sz = sizeof(run)};
  run.ctx_in = &context;
  run.ctx_size_in = sizeof(context);
  if (bpf_prog_test_run_opts(program, &run) != 0) {
    throw system_error("cannot run a BPF program", errno);
  }
}

}  // namespace

KernelSide::KernelSide(std::vector<Fd> parts)
    : parts_(std::move(parts)), lineage_(part(GatePart::kLineage)) {
  // A gate that was killed leaves its processes and their records behind.
  const int processes = part(GatePart::kProbedProcesses);
  for (uint64_t key = 0; bpf_map_get_next_key(processes, nullptr, &key) == 0 &&
                         bpf_map_delete_elem(processes, &key) == 0;) {
  }
  read_lineage([](const pp_lineage&) {});
  for (const GatePart program : {GatePart::kOnFork, GatePart::kOnExec, GatePart::kOnExit}) {
    if (!links_.emplace_back(bpf_raw_tracepoint_open(nullptr, part(program)))) {
      throw system_error("cannot attach to the scheduler's tracepoints", errno);
    }
  }
  report({}, {AttachEvent::Kind::kAllDetached});
}

pp_inspection KernelSide::inspect(const Fd& file, const Fd& thread) const {
  pp_inspection result{.file = static_cast<__u32>(file.get()),
                       .thread_directory = static_cast<__u32>(thread.get())};
  call(part(GatePart::kInspectThread), result);
  return result;
}

bool KernelSide::follow(ProcessKey process, bool forks_are_urgent) const {
  const uint32_t value = forks_are_urgent ? 1 : 0;
  return bpf_map_update_elem(part(GatePart::kProbedProcesses), &process, &value, BPF_ANY) == 0;
}

void KernelSide::unfollow(ProcessKey process) const {
  bpf_map_delete_elem(part(GatePart::kProbedProcesses), &process);
}

void KernelSide::read_lineage(const std::function<void(const pp_lineage&)>& visit) {
  lineage_.consume([&visit](std::span<const uint8_t> bytes) {
    pp_lineage record{};
    std::memcpy(&record, bytes.data(), sizeof(record));
    visit(record);
    return true;
  });
}

void KernelSide::report(ProcessKey process, const AttachEvent& event) const {
  pp_probing record{{.process = raw(process)}, event.inode, raw(event.kind), raw(event.reason)};
  call(part(GatePart::kReportProbing), record);
}

}  // namespace phaseprof
