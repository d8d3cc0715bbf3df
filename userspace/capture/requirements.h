// What the machine must offer. Each check throws an Error that says how to get it.
#pragma once

#include <string>

namespace phaseprof {

void require_privilege();
void require_kernel_types(const std::string& btf_path = "/sys/kernel/btf/vmlinux");

// Pids from the kernel are looked up there, so it must belong to our pid namespace.
void require_own_proc();

std::string kernel_release();

}  // namespace phaseprof
