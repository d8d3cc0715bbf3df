#include "steps/crates.h"
#include "steps/program_reader.h"

namespace phaseprof {
namespace {

// Names a crate much as `cargo --timings` does.
void name_crate(const Invocation& call, const std::string& crate, ToolUse& use) {
  const Operands& operands = call.operands;
  // Every build script is a crate named build_script_build. Only its directory names its package.
  const std::string package = without_cargo_hash(base_name(operands.value_of("--out-dir")));
  const bool is_build_script = crate.starts_with("build_script_") && !package.empty();
  use.name = with_crate_version(is_build_script ? package : crate, call.surroundings.directory);
  const bool is_binary = operands.value_of("--crate-type") == "bin";
  if (is_build_script) {
    use.name += " build script";
  } else if (call.tool == "rustdoc" && operands.has("--test")) {
    use.name += " doctests";
    use.stage = Stage::kTest;
    use.kind = StepKind::kOther;
  } else if (call.tool == "rustdoc") {
    use.name += " docs";
  } else if (operands.has("--test")) {
    use.name += matches_any(use.source, {"*src/main.rs", "*src/bin/*"}) ? " bin tests" : " tests";
  } else if (is_binary) {
    // A package's library has the same name, and always ends first.
    use.qualifier = "bin";
  }
}

}  // namespace

std::optional<ToolUse> read_rustc(const Invocation& call) {
  if (!call.is_any({"rustc", "rustdoc", "clippy-driver"})) {
    return std::nullopt;
  }
  const Operands& operands = call.operands;
  ToolUse use{.role = Role::kToolchain, .kind = StepKind::kCompile, .is_known_tool = true};
  use.source = operands.first_plain("*.rs");
  use.only_preprocesses = operands.value_of("--emit") == "dep-info";
  if (const std::string crate = operands.value_of("--crate-name"); !crate.empty()) {
    name_crate(call, crate, use);
  } else {
    const std::string_view file = base_name(use.source);
    use.output = operands.value_of("-o");
    use.name = use.output.empty() ? file.substr(0, file.rfind('.')) : "";
  }
  if (use.source.empty() || operands.has("--print*")) {
    use.role = Role::kChore;
  }
  return use;
}

}  // namespace phaseprof
