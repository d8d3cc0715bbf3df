#include <nlohmann/json.hpp>

#include "steps/program_reader.h"

namespace phaseprof {
namespace {

TestNames list_meson_tests(const std::string& text) {
  TestNames names;
  const auto tests = nlohmann::json::parse(text, nullptr, false);
  try {
    for (const nlohmann::json& test : tests) {
      names.add(test.at("name").get<std::string>(), test.at("cmd").get<std::vector<std::string>>());
    }
  } catch (const nlohmann::json::exception&) {
    return {};
  }
  return names;
}

ToolUse read_meson_test(const Invocation& call) {
  const std::string list =
      absolute_path(call.surroundings.directory, call.operands.value_of("-C", true)) +
      "/meson-info/intro-tests.json";
  ToolUse use =
      driver_with({{parse_slots(call.operands.value_of("--num-processes")), "--num-processes"},
                   {call.jobs_flag(), "-j"}},
                  {.list_tests = [read = call.surroundings.read_file, list] {
                    return list_meson_tests(read(list));
                  }});
  use.tool = "meson";
  use.stage = Stage::kTest;
  return use;
}

// The commands that Meson writes into build.ninja, as `meson --internal NAME ...`.
ToolUse read_meson_helper(const Invocation& call) {
  const std::string_view helper = call.operands.at(1);
  if (helper == "regenerate") {
    return configure_step("meson", "configure");
  }
  if (helper == "exe") {
    return {.role = Role::kWrapper, .output = call.operands.value_of("--capture")};
  }
  return {.tool = "meson", .output = call.operands.first_plain("*.symbols")};
}

}  // namespace

std::optional<ToolUse> read_meson(const Invocation& call) {
  if (!call.is_any({"script:meson", "script:meson.py", "script:mesonbuild.mesonmain"})) {
    return std::nullopt;
  }
  const std::string_view command = call.operands.at(0);
  if (command == "test") {
    return read_meson_test(call);
  }
  if (command == "--internal") {
    return read_meson_helper(call);
  }
  if (command == "install") {
    return ToolUse{.tool = "meson", .name = "install"};
  }
  if (matches_any(command, {"compile", "devenv", "dist"})) {
    return ToolUse{.role = Role::kWrapper};
  }
  if (matches_any(command, {"-v", "--version", "-h", "--help", "introspect"})) {
    return ToolUse{.role = Role::kChore};
  }
  // The word `setup` may be left out.
  return configure_step("meson", "configure");
}

}  // namespace phaseprof
