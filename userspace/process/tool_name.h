#pragma once

#include <string>
#include <string_view>

namespace phaseprof {

struct ToolName {
  std::string name;
  std::string version;  // Empty if the path does not tell.
};

// `/usr/bin/x86_64-linux-gnu-g++-12` is g++, version 12. Only multi-call programs go by argv[0].
ToolName tool_name(std::string_view executable, std::string_view argv0 = {});

}  // namespace phaseprof
