#include "process/loader.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace phaseprof {

bool is_dynamic_loader(std::string_view executable) {
  const std::string_view name = base_name(executable);
  return name.starts_with("ld-") && (name.starts_with("ld-linux") || name.starts_with("ld-musl") ||
                                     matches_glob("ld-2.*.so*", name));
}

std::span<const std::string> command_run_by_loader(std::span<const std::string> arguments) {
  constexpr std::array<std::string_view, 7> kWithValue = {
      "--library-path",      "--inhibit-rpath",       "--audit", "--preload", "--argv0",
      "--glibc-hwcaps-mask", "--glibc-hwcaps-prepend"};
  for (size_t at = 1; at < arguments.size(); ++at) {
    const std::string& word = arguments[at];
    if (!word.starts_with("--")) {
      return arguments.subspan(at);
    }
    if (std::ranges::count(kWithValue, word) != 0) {
      ++at;
    } else if (word != "--inhibit-cache" && word != "--") {
      break;
    }
  }
  return {};
}

}  // namespace phaseprof
