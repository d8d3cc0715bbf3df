// Picks the configured variables out of a new program's environment. Doing it in BPF means that no
// other variable leaves the kernel, and that it works even for a process that lives a millisecond.
#pragma once

#include "state.bpf.h"

#define MAX_ENVIRONMENT_READS 4096

struct environment_scan {
  __u64 at;
  __u64 end;
  __u64 is_within_entry;
  __u64 values[PP_VARIABLES];
};

// A long entry takes several reads.
static long scan_entry(__u32 index, struct environment_scan* scan) {
  __u64 text[16] = {};
  __u64 at = scan->at;
  long bytes = bpf_probe_read_user_str(text, sizeof(text), (void*)at);
  if (at >= scan->end || bytes <= 0) {
    return 1;
  }
#pragma unroll
  for (int each = 0; each < PP_VARIABLES; each++) {
    const volatile struct pp_variable* wanted = &settings.variables[each];
    __u64 difference = scan->is_within_entry;
#pragma unroll
    for (int word = 0; word < PP_VARIABLE_NAME_WORDS; word++) {
      difference |= (text[word] & wanted->mask[word]) ^ wanted->name[word];
    }
    if (wanted->length != 0 && difference == 0) {
      scan->values[each] = at + wanted->length;
    }
  }
  scan->is_within_entry = bytes == sizeof(text);
  scan->at = at + bytes - scan->is_within_entry;
  return 0;
}

// Global, so that the verifier knows nothing of where the scan starts, and walks it once.
__noinline int find_variables(struct environment_scan* found) {
  if (found == NULL) {
    return 0;
  }
  struct environment_scan scan = *found;
  bpf_loop(MAX_ENVIRONMENT_READS, scan_entry, &scan, 0);
  *found = scan;
  return 0;
}

static __always_inline void emit_environment(struct thread_state* thread, struct mm_struct* mm) {
  if (settings.variables[0].length == 0) {
    return;
  }
  struct environment_scan scan = {.at = KERNEL_READ(mm, env_start),
                                  .end = KERNEL_READ(mm, env_end)};
  find_variables(&scan);
  struct pp_environment* record = bpf_ringbuf_reserve(&events, sizeof(*record), 0);
  if (record == NULL) {
    __sync_fetch_and_add(&counters.events_lost, 1);
    return;
  }
  fill_header(&record->header, thread, PP_ENVIRONMENT);
#pragma unroll
  for (int each = 0; each < PP_VARIABLES; each++) {
    // A failed read, as of a variable that is not set, leaves zeros.
    bpf_probe_read_user_str(record->values[each], PP_VARIABLE_BYTES, (void*)scan.values[each]);
  }
  submit_event(record);
}
