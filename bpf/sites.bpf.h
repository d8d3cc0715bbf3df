// Finds out which probed instruction was hit.
#pragma once

#include "state.bpf.h"

// Probes under one tracefs event share a cookie. They differ in their offset within a page, which
// is the same in the file and in every process.
static __always_inline struct pp_site* find_site(struct pt_regs* regs) {
  __u64 key = bpf_get_attach_cookie(regs) * PAGE_BYTES + (PT_REGS_IP(regs) & (PAGE_BYTES - 1));
  return bpf_map_lookup_elem(&sites, &key);
}

// While a file's probes are replaced by a smaller set, a process has both sets for a moment, and
// one trap runs the program once for each. The kernel runs the newer first, so the older is
// ignored.
static __always_inline bool is_repeat(const struct pp_site* site, struct thread_state* thread,
                                      struct pt_regs* regs) {
  __u64 address = PT_REGS_IP(regs);
  if (address == thread->last_hit_address && site->file == thread->last_hit_file &&
      site->generation < thread->last_hit_generation) {
    return true;
  }
  thread->last_hit_address = address;
  thread->last_hit_file = site->file;
  thread->last_hit_generation = site->generation;
  return false;
}
