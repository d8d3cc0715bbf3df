#include "capture/multi_uprobes.h"

#include <bpf/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace phaseprof {
namespace {

// The part of union bpf_attr that BPF_LINK_CREATE reads for this kind of link.
struct LinkRequest {
  uint32_t program;
  uint32_t target;
  uint32_t attach_type;
  uint32_t flags;
  const char* path;
  const uint64_t* offsets;
  const uint64_t* reference_counters;
  const uint64_t* cookies;
  uint32_t count;
  uint32_t probe_flags;
};
static_assert(sizeof(LinkRequest) == 56);

}  // namespace

Fd attach_multi_uprobes(int program, const std::string& path, std::span<const uint64_t> offsets,
                        std::span<const uint64_t> cookies) {
  const LinkRequest request{.program = static_cast<uint32_t>(program),
                            .attach_type = kUprobeMulti,
                            .path = path.c_str(),
                            .offsets = offsets.data(),
                            .cookies = cookies.data(),
                            .count = static_cast<uint32_t>(offsets.size())};
  return Fd(static_cast<int>(syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request))));
}

bool has_multi_uprobes() {
  const std::array<bpf_insn, 2> return_zero = {
      {{BPF_ALU64 | BPF_MOV | BPF_K}, {BPF_JMP | BPF_EXIT}}};
  bpf_prog_load_opts options{.sz = sizeof(options)};
  options.expected_attach_type = static_cast<bpf_attach_type>(kUprobeMulti);
  const Fd program(bpf_prog_load(BPF_PROG_TYPE_KPROBE, nullptr, "Dual MIT/GPL", return_zero.data(),
                                 return_zero.size(), &options));
  // A kernel that knows the link gets as far as finding that a directory cannot be probed.
  const std::array<uint64_t, 1> zero{};
  return program && !attach_multi_uprobes(program.get(), "/", zero, zero) && errno == EBADF;
}

}  // namespace phaseprof
