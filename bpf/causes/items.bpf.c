// Writes the items of a sample, and leaves out the texts that userspace already has.
//
// A text is read afresh at every sample, and is recognized by a hash of its bytes, never by its
// address. So it does not matter that a compiler's collector reuses an address for another name.
// The hash chooses one of the CPU's slots. If the slot holds the same hash, the item gives only the
// slot's number; otherwise the text goes with it and takes the slot over. Userspace reads each
// CPU's samples in order, so its copy of the slots is always up to date.
#include "items.bpf.h"

#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL

struct sent_texts {
  __u64 hashes[PP_CAUSE_TEXT_SLOTS];
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct sent_texts);
} sent_texts SEC(".maps");

static __always_inline __u64 mix(__u64 hash, __u64 word) {
  hash = (hash ^ word) * HASH_MULTIPLIER;
  return hash ^ hash >> 29;
}

// It is inlined, as Linux 6.1 allows a chain of only eight calls.
static __always_inline int commit_item(__u32 kind, __u32 detail, __u64 number, __u64 length) {
  __u32 zero = 0;
  struct cause_scratch* scratch = find_cause_scratch();
  struct sent_texts* sent = bpf_map_lookup_elem(&sent_texts, &zero);
  struct pp_cause_item* item = scratch != NULL ? next_item(scratch) : NULL;
  if (item == NULL || sent == NULL || length > PP_CAUSE_TEXT_BYTES) {
    return 0;
  }
  *item = (struct pp_cause_item){.kind = kind, .detail = detail, .number = number};
  scratch->bytes += sizeof(*item);
  if (length == 0) {
    return 1;
  }
  __u64* words = (__u64*)(item + 1);
  __u64 whole_words = length / sizeof(__u64);
  barrier_var(whole_words);
  if (whole_words > PP_CAUSE_TEXT_BYTES / sizeof(__u64)) {
    return 0;
  }
  // Whatever follows the text in its last word is left out.
  __u64 hash = mix(mix(0, length), words[whole_words] & ((1ULL << length % 8 * 8) - 1));
  for (__u64 at = 0; at < whole_words; at++) {
    hash = mix(hash, words[at]);
  }
  __u64 slot = (hash >> 40) & (PP_CAUSE_TEXT_SLOTS - 1);
  slot += slot == 0;
  barrier_var(slot);
  slot &= PP_CAUSE_TEXT_SLOTS - 1;
  item->slot = slot;
  if (sent->hashes[slot] != hash + scratch->salt) {
    sent->hashes[slot] = hash + scratch->salt;
    item->text_bytes = length;
    scratch->bytes += (length + 7) & ~7ULL;
  }
  return 1;
}

__weak __noinline int commit_cause(__u32 kind, __u32 detail, __u64 number, __u64 length) {
  return commit_item(kind, detail, number, length);
}

__weak __noinline int add_cause(__u32 kind, __u32 detail, __u64 number, __u64 text, __u64 length) {
  struct cause_scratch* scratch = find_cause_scratch();
  if (scratch == NULL) {
    return 0;
  }
  struct pp_cause_item* item = next_item(scratch);
  // Room is always left for the item that says that the sample has failed.
  if (item == NULL || scratch->bytes > PP_CAUSE_BYTES - PP_CAUSE_TEXT_BYTES - 2 * sizeof(*item)) {
    fail_causes(scratch);
    return 0;
  }
  if (text == 0) {
    length = 0;
  } else if (length == UNTIL_ZERO) {
    // An error, or a string that does not fit, gives a length that is too large.
    length = bpf_probe_read_user_str(item + 1, PP_CAUSE_TEXT_BYTES + 2, (void*)text) - 1;
  } else if (length <= PP_CAUSE_TEXT_BYTES && !read_bytes(scratch, item + 1, length, text)) {
    return 0;
  }
  if (length > PP_CAUSE_TEXT_BYTES) {
    fail_causes(scratch);
    return 0;
  }
  return commit_item(kind, detail, number, length);
}
