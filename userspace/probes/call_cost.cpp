#include "probes/call_cost.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>

#include <algorithm>
#include <array>

namespace phaseprof {
namespace {

// The clobber makes it start with a push, as most functions do, which is the cheap kind of trap.
[[gnu::noinline]] void probed_function() {
  asm volatile("" ::: "rbx");
}

}  // namespace

std::optional<Nanos> measure_call_cost(
    Parser& parser, ProbeTable& table,
    const std::function<GroupPtr(const ProbedFile&, FilePlan::Entry)>& make_group) {
  const auto file = std::make_shared<ProbedFile>(ProbedFile{open_file(kOwnProgram, O_RDONLY)});
  file->status = status_of(file->contents);
  Dl_info place{};
  link_map* program = nullptr;
  void* address = reinterpret_cast<void*>(probed_function);
  if (dladdr1(address, &place, reinterpret_cast<void**>(&program), RTLD_DL_LINKMAP) == 0 ||
      !table.lease(file)) {
    return std::nullopt;
  }
  const ElfAddress start{reinterpret_cast<uintptr_t>(address) - program->l_addr};
  const auto plans = parser.plan_probes(file->contents.get(), {{start, 0, true, false}});
  std::optional<Nanos> cost;
  if (plans && plans->front().exits.size() == 1) {
    const Marker marker{.kind = MarkerKind::kCalls};
    const std::vector<Site> sites = {{.offset = plans->front().entry},
                                     {.offset = plans->front().exits.front().offset}};
    if (table.attach({{file, {make_group(*file, {&marker, {}, sites})}}}).empty()) {
      std::array<Nanos, 201> times{};
      for (Nanos& time : times) {
        const Nanos before = now();
        probed_function();
        time = now() - before;
      }
      std::ranges::sort(times);
      cost = times[times.size() / 2];
    }
  }
  table.release({file}, std::nullopt);
  return cost;
}

}  // namespace phaseprof
