// A relocatable toolchain may start its programs through a dynamic loader of its own, as in
// `ld-linux-x86-64.so.2 --library-path lib bin/cc1`. The kernel then knows only the loader as the
// executable, and the real program is among its arguments.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace phaseprof {

// Whether this is the dynamic loader of glibc or of musl.
bool is_dynamic_loader(std::string_view executable);

// Given a loader's command line, returns that of the program that it runs, which starts with the
// program's path. The result is empty if it runs none, as with `--list`.
std::span<const std::string> command_run_by_loader(std::span<const std::string> arguments);

}  // namespace phaseprof
