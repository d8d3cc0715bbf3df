#include "graph/shared_files.h"

#include <array>

#include "base/text.h"

namespace phaseprof {

bool is_bookkeeping_file(std::string_view path) {
  static constexpr std::array<std::string_view, 11> kPatterns = {
      "*/?/stats",  // This and the next two are ccache's.
      "*/?/stats.*",      "*/inode-cache*",     "*/__pycache__/*",
      "*.gcda",           "*/.ninja_log",       "*/.ninja_deps",
      "*/.fingerprint/*", "*/.rustc_info.json", "*/CMakeFiles/Progress/*",
      "*/hsperfdata_*"};
  return matches_any_glob(kPatterns, path);
}

bool is_system_socket(std::string_view path) {
  static constexpr std::array<std::string_view, 6> kPatterns = {"*/nscd/*",        "/dev/log",
                                                                "*/run/systemd/*", "*/run/dbus/*",
                                                                "/run/user/*/bus", "*/sss/pipes/*"};
  return matches_any_glob(kPatterns, path);
}

}  // namespace phaseprof
