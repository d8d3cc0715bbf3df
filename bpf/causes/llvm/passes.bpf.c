// Reads the names of LLVM's functions and legacy passes.
#include "bpf/machine.bpf.h"
#include "steps.bpf.h"

#define MAX_PROBES 32
#define EMPTY_KEY (~0ULL << 12)
#define SCANNED_STACK_BYTES (48 << 10)

// Looks a key up in an llvm::DenseMap from pointers to pointers. Returns 0 if it is not there.
__weak __noinline __u64 find_in_dense_map(__u64 map, __u64 key) {
  struct llvm_state* state = find_llvm_state();
  if (state == NULL || !peek_words(state, map, 3)) {
    return 0;
  }
  __u64 buckets = state->words[0];
  __u32 mask = (__u32)state->words[2] - 1;
  __u32 index = (__u32)key >> 4 ^ (__u32)key >> 9;
  for (__u32 probe = 0; probe < MAX_PROBES; probe++) {
    index = (index + probe) & mask;
    if (!peek_words(state, buckets + index * 2 * sizeof(__u64), 2) ||
        state->words[0] == EMPTY_KEY) {
      return 0;
    }
    if (state->words[0] == key) {
      return state->words[1];
    }
  }
  return 0;
}

// A Value does not hold its name. Its type leads to the context, which has a map of all names. Each
// name points back to its Value, so a pointer to anything else cannot pass for a Function.
__weak __noinline int add_llvm_function(__u64 value, __u32 kind, __u64 number) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct llvm_state* state = find_llvm_state();
  const struct pp_llvm_layout* llvm = scratch != NULL ? find_layout(scratch, PP_PART_LLVM) : NULL;
  if (state == NULL || llvm == NULL || value < PAGE_BYTES || (value & 7) != 0 ||
      peek(state, value + llvm->offsets.value_kind, 1) != llvm->offsets.function_value) {
    return 0;
  }
  // A read that faults is slow, so this stops at the first link that is plainly not a pointer.
  __u64 link = value + llvm->offsets.value_type;
  for (int step = 0; step < 3; step++) {  // To the Type, the LLVMContext and its implementation.
    link = peek_word(state, link);
    if (link < PAGE_BYTES || (link & 7) != 0) {
      return 0;
    }
  }
  __u64 name = find_in_dense_map(link + llvm->value_names, value);
  if (name == 0 || !peek_words(state, name, 2) || state->words[1] != value) {
    return 0;
  }
  __u64 length = state->words[0] < PP_CAUSE_TEXT_BYTES ? state->words[0] : PP_CAUSE_TEXT_BYTES;
  return add_cause(kind, PP_LLVM_IR_FUNCTION, number, name + 2 * sizeof(__u64), length);
}

__weak __noinline int add_legacy_pass(__u64 pass) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct llvm_state* state = find_llvm_state();
  const struct pp_llvm_layout* llvm = scratch != NULL ? find_layout(scratch, PP_PART_LLVM) : NULL;
  if (state == NULL || llvm == NULL) {
    return 0;
  }
  const struct pp_llvm_offsets* offsets = &llvm->offsets;
  __u64 get_name = peek_word(state, peek_word(state, pass) + offsets->pass_name_slot);
  __u64 link = peek_word(state, pass + offsets->pass_resolver);
  link = peek_word(state, link + offsets->resolver_manager);
  link = peek_word(state, link + offsets->manager_top_level);
  link = find_in_dense_map(link + offsets->top_level_pass_infos,
                           peek_word(state, pass + offsets->pass_id));
  // The name is a constant, so it may lie in a page that cannot be read.
  bool has_name = link != 0 && peek_words(state, link, 2) &&
                  state->words[1] - 1 < PP_CAUSE_TEXT_BYTES &&
                  peek(state, state->words[0], 1) != 0 &&
                  peek(state, state->words[0] + state->words[1] - 1, 1) != 0;
  return add_cause(PP_CAUSE_PASS, 0, get_name - scratch->images[PP_PART_LLVM].bias,
                   has_name ? state->words[0] : 0, state->words[1]);
}

// Before LLVM 19, the new pass manager makes no entry, and only its frame knows the function. The
// frame is found by searching the stack for the address to which a pass returns. That also finds
// what is left of frames that have ended, so userspace, which unwinds the stack, makes the choice.
__weak __noinline int look_at_return_address(__u64 slot) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct llvm_state* state = find_llvm_state();
  const struct pp_llvm_layout* llvm = scratch != NULL ? find_layout(scratch, PP_PART_LLVM) : NULL;
  if (state == NULL || llvm == NULL) {
    return 0;
  }
  __u64 return_address =
      without_signature(peek_word(state, slot)) - scratch->images[PP_PART_LLVM].bias;
  __u64 offset = ~0ULL;
  for (int at = 0; at < PP_LLVM_PASS_CALLS; at++) {
    if (llvm->pass_calls[at].return_address == return_address) {
      offset = llvm->pass_calls[at].function_offset;
    }
  }
  __u64 frame = stack_pointer_of_caller(slot, llvm->pass_calls[0].frame_pointer_offset);
  if (offset < PP_LLVM_IN_REGISTER) {
    add_llvm_function(peek_word(state, frame + offset), PP_LLVM_POSSIBLE_FUNCTION, frame);
  } else if (offset == PP_LLVM_IN_REGISTER) {
    // Unrolled, because the verifier of Linux 6.1 rejects the loop that clang makes of this.
#pragma clang loop unroll(full)
    for (__s64 at = FIRST_SAVED_REGISTER_WORD; at >= LAST_SAVED_REGISTER_WORD; at--) {
      __u64 saved = slot + at * sizeof(__u64);
      if (saved < scratch->stack_pointer ||
          add_llvm_function(peek_word(state, saved), PP_LLVM_POSSIBLE_FUNCTION, frame)) {
        return 0;
      }
    }
  }
  return 0;
}

__weak __noinline int note_return_slot(__u64 slot) {
  struct llvm_state* state = find_llvm_state();
  if (state != NULL) {
    state->return_slots[state->walk.return_slots++ & (MAX_RETURN_SLOTS - 1)] = slot;
  }
  return 0;
}

// Searches the buffer's worth of the stack that starts at `state->low`. Returns 1 at the end.
static long search_stack(void) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct llvm_state* state = find_llvm_state();
  const struct pp_llvm_layout* llvm = scratch != NULL ? find_layout(scratch, PP_PART_LLVM) : NULL;
  if (state == NULL || llvm == NULL || state->low >= state->high) {
    return 1;
  }
  __u64 first = scratch->images[PP_PART_LLVM].bias + llvm->pass_calls[0].return_address;
  __u64 span = llvm->pass_call_span;
  // A page of the stack that has not been touched reads as zeros.
  bpf_probe_read_user(state->buffer, sizeof(state->buffer), (void*)state->low);
#pragma unroll 8
  for (int at = 0; at < BUFFER_WORDS; at++) {
    if (without_signature(state->buffer[at]) - first <= span) {
      note_return_slot(state->low + at * sizeof(__u64));
    }
  }
  state->low += sizeof(state->buffer);
  return 0;
}

__weak __noinline int add_possible_functions(__u64 top) {
  struct cause_scratch* scratch = find_cause_scratch();
  struct llvm_state* state = find_llvm_state();
  const struct pp_llvm_layout* llvm = scratch != NULL ? find_layout(scratch, PP_PART_LLVM) : NULL;
  if (state == NULL || llvm == NULL || llvm->pass_calls[0].return_address == 0) {
    return 0;
  }
  state->low = scratch->stack_pointer & ~(sizeof(state->buffer) - 1);
  state->high = top != 0 ? top : ~0ULL;
  bpf_loop(SCANNED_STACK_BYTES / sizeof(state->buffer) + 1, search_stack, NULL, 0);
  // From the top down, as what an earlier pass has left can lie only below the live return address.
#pragma unroll
  for (int at = MAX_RETURN_SLOTS - 1; at >= 0; at--) {
    if ((__u64)at < state->walk.return_slots) {
      look_at_return_address(state->return_slots[at]);
    }
  }
  return 0;
}
