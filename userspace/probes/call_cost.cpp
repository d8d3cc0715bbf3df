#include "probes/call_cost.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "gate/uprobes.h"
#include "model/machine.h"
#include "probes/placed_sites.h"

namespace phaseprof {
namespace {

// The clobber makes the function start with a push, as most functions do. What a probe costs
// depends on the instruction under it.
[[gnu::noinline]] void probed_function() {
  asm volatile("" ::: PHASEPROF_SAVED_REGISTER);
}

Nanos median_call_time() {
  std::array<Nanos, 201> times{};
  for (Nanos& time : times) {
    const Nanos before = now();
    probed_function();
    time = now() - before;
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

std::optional<Nanos> measure_call_cost(SandboxClient& sandbox, const Programs& programs,
                                       uint64_t& last_cookie) {
  const Fd file = open_file(kOwnProgram, O_RDONLY);
  Dl_info place{};
  link_map* program = nullptr;
  void* address = reinterpret_cast<void*>(probed_function);
  if (dladdr1(address, &place, reinterpret_cast<void**>(&program), RTLD_DL_LINKMAP) == 0) {
    return std::nullopt;
  }
  const ElfAddress start{reinterpret_cast<uintptr_t>(address) - program->l_addr};
  const auto plans = sandbox.plan_probes(file.get(), {{start, 0, true, false}});
  if (!plans || plans->front().exits.size() != 1) {
    return std::nullopt;
  }
  const auto group = std::make_shared<const ProbeGroup>(
      ProbeGroup{.marker = {.kind = MarkerKind::kCalls},
                 .sites = {{.offset = plans->front().entry},
                           {.offset = plans->front().exits.front().offset}}});
  const PlacedSites sites(programs.site_map(), 0, std::array{group}, last_cookie);
  try {
    Tracefs tracefs;
    const Uprobes uprobes(tracefs, file.get(), sites.batches(), {programs.marker_program()});
    const std::vector<Fd> events = uprobes.anchor(gettid(), Uprobes::Timing::kAfterMapping);
    return median_call_time();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace phaseprof
