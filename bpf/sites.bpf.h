// Finds out which probed instruction was hit.
#pragma once

#include "state.bpf.h"

// Probes under one tracefs event share a cookie. They differ in their offset within a page, which
// is the same in the file and in every process.
static __always_inline struct pp_site* find_site(struct pt_regs* regs) {
  __u64 key = bpf_get_attach_cookie(regs) * PAGE_BYTES + (PT_REGS_IP(regs) & (PAGE_BYTES - 1));
  return bpf_map_lookup_elem(&sites, &key);
}
