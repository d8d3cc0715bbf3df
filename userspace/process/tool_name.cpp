#include "process/tool_name.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace phaseprof {
namespace {

constexpr std::array<std::string_view, 5> kMultiCall = {"busybox", "toybox", "coreutils", "llvm",
                                                        "rustup"};
// clang-format off
constexpr auto kArchitectures = std::to_array<std::string_view>({
    "x86_64", "i?86", "aarch64*", "arm*", "riscv*", "powerpc*", "mips*", "s390*", "loongarch*",
    "sparc*", "alpha", "arc", "avr", "bpf", "h8300", "hppa*", "m68k", "microblaze*", "msp430",
    "nios2", "or1k", "sh", "sh4", "wasm32", "xtensa"});
// The programs that a cross toolchain installs with its target as a prefix.
constexpr auto kCrossTools = std::to_array<std::string_view>({
    "gcc", "gcc-*", "g++", "g++-*", "cc", "c++", "cpp", "gfortran", "clang", "clang++", "as", "ld",
    "ld.*", "ar", "ranlib", "nm", "strip", "objcopy", "objdump"});
// clang-format on
constexpr std::array<std::string_view, 4> kSystems = {"-linux-", "-none-", "-unknown-elf-",
                                                      "-w64-"};
constexpr std::array<std::string_view, 7> kEnvironments = {"gnu*",    "musl*", "eabi*",  "android*",
                                                           "uclibc*", "elf",   "mingw32"};
// Only for these tools is a trailing number a version. In other names, such as test-1, it may be
// part of the name.
constexpr std::array<std::string_view, 12> kVersioned = {"gcc*",   "g++",   "cpp", "gfortran",
                                                         "clang*", "llvm*", "lld", "ld.*",
                                                         "lto*",   "rustc", "go",  "llc"};

bool is_version(std::string_view text) {
  return !text.empty() && text[0] != '.' && text.find_first_not_of("0123456789.") == text.npos;
}

std::string_view without_triplet(std::string_view name) {
  for (const std::string_view system : kSystems) {
    const size_t at = name.find(system);
    if (at == name.npos) {
      continue;
    }
    // A target triplet starts with an architecture. Otherwise "-linux-" is just part of the name.
    if (!matches_any_glob(kArchitectures, name.substr(0, name.find('-')))) {
      break;
    }
    name.remove_prefix(at + system.size());
    while (name.find('-') != name.npos &&
           matches_any_glob(kEnvironments, name.substr(0, name.find('-')))) {
      name.remove_prefix(name.find('-') + 1);
    }
  }
  // A bare-metal target may have any number of parts, as in avr-gcc and xtensa-esp32-elf-gcc.
  if (matches_any_glob(kArchitectures, name.substr(0, name.find('-')))) {
    for (size_t dash = name.find('-'); dash != name.npos; dash = name.find('-', dash + 1)) {
      if (matches_any_glob(kCrossTools, name.substr(dash + 1))) {
        return name.substr(dash + 1);
      }
    }
  }
  return name;
}

// Finds a version in a directory name, as in gcc/x86_64-linux-gnu/12, llvm-14, go-1.19 and
// toolchains/1.95.0-x86_64-unknown-linux-gnu.
std::string_view version_in_directories(std::string_view path) {
  const std::vector<std::string_view> parts = split(path.substr(0, path.rfind('/') + 1), '/');
  for (size_t at = parts.size(); at-- > 0;) {
    const std::string_view part = parts[at];
    const std::string_view head = part.substr(0, part.find('-'));
    const std::string_view tail = part.substr(part.rfind('-') + 1);
    if (is_version(tail) &&
        (matches_any_glob(kVersioned, head) || (at >= 2 && parts[at - 2] == "gcc"))) {
      return tail;
    }
    if (is_version(head) && at >= 1 && parts[at - 1] == "toolchains") {
      return head;
    }
  }
  return {};
}

}  // namespace

bool is_multi_call(std::string_view executable) {
  return std::ranges::count(kMultiCall, base_name(executable)) != 0;
}

ToolName tool_name(std::string_view executable, std::string_view argv0) {
  std::string_view name = base_name(executable);
  if (!argv0.empty() && is_multi_call(executable)) {
    name = base_name(argv0);
  }
  name = without_triplet(name);
  std::string_view version = version_in_directories(executable);
  const size_t dash = name.rfind('-');
  if (dash != name.npos && is_version(name.substr(dash + 1)) &&
      matches_any_glob(kVersioned, name.substr(0, dash))) {
    version = name.substr(dash + 1);
    name = name.substr(0, dash);
  }
  const bool is_go_tool = matches_glob("*/pkg/tool/*_*/*", executable);
  const std::string plain = name == "clang++" ? "clang" : printable(name);
  return {(is_go_tool ? "go-" : "") + (plain.empty() ? "[unknown]" : plain), std::string(version)};
}

}  // namespace phaseprof
