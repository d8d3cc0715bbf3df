#pragma once

#include <string>
#include <string_view>

namespace phaseprof {

struct ToolName {
  std::string name;
  std::string version;  // Empty if the path does not show a version.
};

// Derives a tool's name and version from its path: `/usr/bin/x86_64-linux-gnu-g++-12` is g++,
// version 12. `argv0` is used only for multi-call programs such as busybox.
ToolName tool_name(std::string_view executable, std::string_view argv0 = {});
// Whether it is many tools in one, as busybox is. `argv0` matters only for those.
bool is_multi_call(std::string_view executable);

}  // namespace phaseprof
