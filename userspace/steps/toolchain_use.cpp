#include "steps/toolchain_use.h"

#include <array>

#include "process/tool_name.h"
#include "steps/operands.h"

namespace phaseprof {
namespace {

using Role = ToolUse::Role;
using Names = std::initializer_list<std::string_view>;

bool is_any(std::string_view text, Names globs) {
  return matches_any_glob(globs, text);
}

constexpr auto kFlagsWithValues = std::to_array<std::string_view>({"-o",
                                                                   "-x",
                                                                   "-D",
                                                                   "-U",
                                                                   "-I",
                                                                   "-L",
                                                                   "-l",
                                                                   "-T",
                                                                   "-e",
                                                                   "-m",
                                                                   "-u",
                                                                   "-z",
                                                                   "-MF",
                                                                   "-MT",
                                                                   "-MQ",
                                                                   "-MJ",
                                                                   "-include",
                                                                   "-imacros",
                                                                   "-isystem",
                                                                   "-iquote",
                                                                   "-idirafter",
                                                                   "-isysroot",
                                                                   "-iprefix",
                                                                   "-include-pch",
                                                                   "-Xclang",
                                                                   "-Xlinker",
                                                                   "-Xassembler",
                                                                   "-mllvm",
                                                                   "-target",
                                                                   "-arch",
                                                                   "--param",
                                                                   "--sysroot",
                                                                   "--output",
                                                                   "-plugin",
                                                                   "--plugin",
                                                                   "-soname",
                                                                   "-rpath",
                                                                   "-dumpbase",
                                                                   "-dumpdir",
                                                                   "-flavor",
                                                                   "-dynamic-linker"});

bool is_source(std::string_view path) {
  return is_any(path, {"*.c",    "*.cc", "*.cpp", "*.cxx", "*.c++", "*.C",   "*.i",   "*.ii",
                       "*.s",    "*.S",  "*.m",   "*.mm",  "*.h",   "*.hh",  "*.hpp", "*.hxx",
                       "*.cppm", "*.cu", "*.f",   "*.F",   "*.f??", "*.F??", "*.ll"});
}

std::string first_matching(const std::vector<std::string>& paths, std::string_view glob) {
  const auto found = std::ranges::find_if(
      paths, [glob](const std::string& path) { return matches_glob(glob, path); });
  return found == paths.end() ? "" : *found;
}

void read_compiler(const Operands& operands, bool is_linker, ToolUse& use) {
  use.inputs = operands.plain(kFlagsWithValues);
  const auto source = std::ranges::find_if(use.inputs, is_source);
  use.only_preprocesses = !is_linker && (operands.has("-E") || use.tool == "cpp");
  const bool stops_early = !is_linker && (operands.has("-c") || operands.has("-S"));
  if (source != use.inputs.end()) {
    use.source = *source;
  } else if (stops_early && !use.inputs.empty()) {
    use.source = use.inputs.front();
  }
  use.kind = stops_early || use.only_preprocesses || !use.source.empty() ? StepKind::kCompile
                                                                         : StepKind::kLink;
  use.output = operands.value_of("-o");
  if (use.output.empty()) {
    use.output =
        operands.has("--output*") ? operands.value_of("--output") : operands.value_of("-o", true);
  }
  if (use.output == "/dev/null" || (use.inputs.empty() && use.output.empty())) {
    use.role = Role::kChore;
  } else if (use.output.empty() && stops_early) {
    const std::string_view file = base_name(use.source);
    use.output = std::string(file.substr(0, file.rfind('.'))) + (operands.has("-S") ? ".s" : ".o");
  } else if (use.output.empty() || use.output == "-") {
    use.output = use.kind == StepKind::kLink || !use.only_preprocesses ? "a.out" : use.source;
  }
}

void read_archiver(const Operands& operands, ToolUse& use) {
  use.kind = StepKind::kArchive;
  use.inputs = operands.plain(kFlagsWithValues);
  // The operation's letters may come with a dash or without.
  const bool has_bare_letters = !use.tool.ends_with("ranlib") && !operands.has("-*");
  const auto archive = std::ranges::find_if(
      use.inputs, [](const std::string& path) { return path.find('.') != std::string::npos; });
  const size_t place = archive != use.inputs.end() ? archive - use.inputs.begin()
                                                   : static_cast<size_t>(has_bare_letters);
  if (place >= use.inputs.size()) {
    use.role = Role::kChore;
    return;
  }
  use.output = use.inputs[place];
}

void read_rustc(const Operands& operands, ToolUse& use) {
  use.kind = StepKind::kCompile;
  use.name = operands.value_of("--crate-name");
  use.source = first_matching(operands.plain(), "*.rs");
  if (use.name.empty()) {
    const std::string_view file = base_name(use.source);
    use.output = operands.value_of("-o");
    use.name = use.output.empty() ? file.substr(0, file.rfind('.')) : "";
  }
  if (use.source.empty() || operands.has("--print*")) {
    use.role = Role::kChore;
  }
}

void read_go_tool(const Operands& operands, ToolUse& use) {
  const bool is_linker = use.tool == "go-link";
  use.kind = is_linker ? StepKind::kLink : StepKind::kCompile;
  use.name = operands.value_of(use.tool == "go-cgo" ? "-importpath" : "-p");
  use.source = first_matching(operands.plain(), use.tool == "go-asm" ? "*.s" : "*.go");
  if (is_linker) {
    use.name = base_name(operands.value_of("-o"));
  }
  if (operands.has("-V*") || use.tool == "go-buildid") {
    use.role = Role::kChore;
  }
}

// Called by a compiler's name, through a link, it has no compiler among its arguments.
ToolUse read_launcher(const std::string& tool, std::span<const Word> words) {
  if (!words.empty() && base_name(words.front().text) == tool) {
    words = words.subspan(1);
  }
  std::optional<ToolUse> use;
  if (!words.empty() && !words.front().text.starts_with('-')) {
    const std::string compiler = tool_name(words.front().text).name;
    const bool is_again = is_any(compiler, {"ccache", "sccache", "distcc", "icecc"});
    use =
        is_again ? read_toolchain_use("cc", words.subspan(1)) : read_toolchain_use(compiler, words);
    if (!use) {
      use = read_toolchain_use("cc", words);
    }
    use->tool = compiler;
    use->is_cache = tool == "ccache";
    use->sends_work_away = tool != "ccache";
  }
  return use.value_or(ToolUse{.role = Role::kChore, .tool = tool});
}

}  // namespace

std::optional<ToolUse> read_toolchain_use(const std::string& tool, std::span<const Word> words) {
  if (is_any(tool, {"ccache", "sccache", "distcc", "icecc"})) {
    return read_launcher(tool, words);
  }
  const Operands operands(words);
  ToolUse use{.role = Role::kToolchain, .tool = tool};
  if (is_any(tool, {"gcc", "g++", "cc", "c++", "cpp", "clang", "gfortran", "flang*", "gccgo", "tcc",
                    "nvcc", "icx", "icpx", "as", "cc1", "cc1plus", "llc"})) {
    read_compiler(operands, false, use);
  } else if (is_any(tool, {"ld", "ld.*", "lld", "rust-lld", "mold", "collect2"})) {
    read_compiler(operands, true, use);
  } else if (is_any(tool, {"ar", "gcc-ar", "llvm-ar", "*ranlib"})) {
    read_archiver(operands, use);
  } else if (is_any(tool, {"rustc", "rustdoc", "clippy-driver"})) {
    read_rustc(operands, use);
  } else if (tool.starts_with("go-")) {
    read_go_tool(operands, use);
  } else if (is_any(tool, {"build-script-*", "build_script_*"})) {
    use.name = tool;
    use.source = ".";
  } else {
    return std::nullopt;
  }
  return use;
}

}  // namespace phaseprof
