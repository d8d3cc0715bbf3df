#include "sandboxed/compilers/llvm/release.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace phaseprof {
namespace {

constexpr auto kLlvmReleases = std::to_array<LlvmRelease>({
#include "sandboxed/compilers/llvm/releases.inc"
});

// From this release on, the minor version is 0 only in builds from the development branch.
constexpr int kFirstWithMinorVersion = 18;

std::vector<std::string_view> dynamic_names(const ElfFile& elf, int64_t tag) {
  std::vector<std::string_view> names;
  if (const ElfFile::Section* section = elf.find(".dynamic")) {
    Elf_Data* data = section->data();
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr; ++i) {
      if (entry.d_tag == tag) {
        names.push_back(elf.string_at(section->header.sh_link, entry.d_un.d_val));
      }
    }
  }
  return names;
}

// A library's name has its version, as in libLLVM-14.so.1 and libclang-cpp.so.19.1. A program has
// it in the text that --version prints.
std::string_view version_text(const CompilerBinary& binary) {
  constexpr std::string_view kDigits = "0123456789";
  for (const std::string_view name : dynamic_names(binary.elf(), DT_SONAME)) {
    if (name.starts_with("libLLVM") || name.starts_with("libclang-cpp")) {
      return name.substr(std::min(name.find_first_of(kDigits), name.size()));
    }
  }
  constexpr std::string_view kLabel = "LLVM version ";
  std::string_view rest = constants_of(binary);
  for (size_t at = rest.find(kLabel); at != std::string_view::npos; at = rest.find(kLabel)) {
    rest.remove_prefix(at + kLabel.size());
    if (rest.substr(0, 1).find_first_of(kDigits) == 0) {
      return rest.substr(0, rest.find_first_of(std::string_view(" \n\0", 3)));
    }
  }
  return {};
}

}  // namespace

std::string_view constants_of(const CompilerBinary& binary) {
  const ElfFile::Section* section = binary.elf().find(".rodata");
  const std::span<const uint8_t> bytes =
      section != nullptr ? section->bytes() : std::span<const uint8_t>();
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

const LlvmRelease* find_llvm_release(const CompilerBinary& binary, std::string& problem) {
  const std::string_view text = version_text(binary);
  int version = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), version).ptr;
  const std::string_view after = text.substr(end - text.data());
  const auto* release = std::ranges::find(kLlvmReleases, version, &LlvmRelease::version);
  const std::vector<std::string_view> needed = dynamic_names(binary.elf(), DT_NEEDED);
  if (version == 0) {
    problem = "its version of LLVM cannot be told";
  } else if (release == kLlvmReleases.end()) {
    problem = fmt::format("it has LLVM {}, and only {} to {} can be read", version,
                          kLlvmReleases.front().version, kLlvmReleases.back().version);
  } else if (after.find("git") != std::string_view::npos ||
             (version >= kFirstWithMinorVersion && after.starts_with(".0"))) {
    problem = fmt::format("it has a development build of LLVM {}, not a release", version);
  } else if (std::ranges::find(needed, "libc.so.6") == needed.end()) {
    problem = "it is not linked to glibc as a library, so its thread-local data cannot be found";
  } else {
    return release;
  }
  return nullptr;
}

}  // namespace phaseprof
