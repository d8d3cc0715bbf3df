#pragma once

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"

namespace phaseprof {

// Both are empty on failure, with errno set.
inline Fd open_perf_event(perf_event_attr attributes, int pid, int cpu) {
  attributes.size = sizeof(attributes);
  return Fd(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

inline Fd link_to_perf_event(int program, const Fd& event, uint64_t cookie = 0) {
  bpf_link_create_opts options{.sz = sizeof(options)};
  options.perf_event.bpf_cookie = cookie;
  return Fd(bpf_link_create(program, event.get(), BPF_PERF_EVENT, &options));
}

}  // namespace phaseprof
