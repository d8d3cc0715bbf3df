// What the machine must offer. Each check throws an Error that says how to get it.
#pragma once

#include <string>
#include <string_view>

namespace phaseprof {

bool has_privilege();
void require_privilege();
void require_kernel_types(const std::string& btf_path = "/sys/kernel/btf/vmlinux");

// Whether the running kernel's BTF has that structure, with a member of that name.
bool kernel_has_member(const char* structure, std::string_view member);

// Pids from the kernel are looked up there, so it must belong to our pid namespace.
void require_own_proc();

// Whether the kernel is in the lockdown mode that forbids tracing, even to root.
bool is_locked_down();
inline constexpr const char* kLockdownRemedy =
    "the kernel is in lockdown=confidentiality, which forbids tracing even to root, so boot with "
    "lockdown=integrity or none";

std::string kernel_release();

}  // namespace phaseprof
