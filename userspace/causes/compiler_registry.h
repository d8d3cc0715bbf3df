#pragma once

#include <sys/stat.h>

#include <deque>
#include <string_view>
#include <vector>

#include "bpf/causes/records.h"
#include "capture/programs.h"
#include "causes/compiler_code.h"
#include "sandbox/sandbox_client.h"

namespace phaseprof {

// Has compilers' files recognized, and tells the BPF programs how to read them. See compiler.h.
// One thread at a time may use it.
class CompilerRegistry {
 public:
  // `programs` must outlive this.
  CompilerRegistry(const Programs& programs, std::shared_ptr<CompilerCode> code)
      : programs_(programs), code_(std::move(code)) {}

  // Whether a program or library with this path or name may be part of a compiler.
  static bool is_candidate(std::string_view path);
  // Or of a language runtime whose frames BPF reads.
  static bool is_runtime_candidate(std::string_view path);

  // Looks at one version of a file, unless it already has. The BPF programs may still be loading.
  void recognize(SandboxClient& sandbox, int file, const struct stat& status);
  // Hands what has been recognized to the BPF programs.
  void publish();

 private:
  const Programs& programs_;
  std::shared_ptr<CompilerCode> code_;
  std::vector<std::pair<pp_compiler_key, pp_compiler>> unpublished_;
  std::deque<pp_compiler_key> known_;  // The oldest first. It makes way when the map is full.
};

}  // namespace phaseprof
