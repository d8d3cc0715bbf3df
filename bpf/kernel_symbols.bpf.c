// Names one kernel address from kallsyms. Asking for the few hundred addresses that a profile
// holds is far cheaper than reading all of /proc/kallsyms, and knows modules loaded since.
#include "state.bpf.h"

char kernel_symbol[PP_KERNEL_SYMBOL_BYTES];

// Never attached: userspace runs it with the address as its argument.
SEC("raw_tp")
int name_kernel_address(struct bpf_raw_tracepoint_args* context) {
  static const char format[] = "%pS";
  __u64 address = context->args[0];
  bpf_snprintf(kernel_symbol, sizeof(kernel_symbol), format, &address, sizeof(address));
  return 0;
}
