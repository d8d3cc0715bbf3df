// The two halves of add_cause(), for a text that is not simply copied from the sampled process.
#pragma once

#include "reader.bpf.h"

// Where the next item goes. Up to PP_CAUSE_TEXT_BYTES of text may be written just after it.
static __always_inline struct pp_cause_item* next_item(struct cause_scratch* scratch) {
  __u64 word = scratch->bytes / sizeof(__u64);
  barrier_var(word);
  if (word > (PP_CAUSE_BYTES - sizeof(struct pp_cause_item)) / sizeof(__u64)) {
    return NULL;
  }
  return (struct pp_cause_item*)&scratch->items[word];
}

// Adds that item, with the `length` bytes of text that have been written after it.
int commit_cause(__u32 kind, __u32 detail, __u64 number, __u64 length);
