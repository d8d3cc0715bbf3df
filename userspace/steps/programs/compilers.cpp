// Compilers, assemblers, linkers and archivers that take Unix-style arguments.
#include <array>

#include "steps/program_reader.h"

namespace phaseprof {
namespace {

// clang-format off
constexpr auto kFlagsWithValues = std::to_array<std::string_view>({
    "-o", "-x", "-D", "-U", "-I", "-L", "-l", "-T", "-e", "-m", "-u", "-z", "-MF", "-MT", "-MQ",
    "-MJ", "-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot", "-iprefix",
    "-include-pch", "-Xclang", "-Xlinker", "-Xassembler", "-mllvm", "-target", "-arch",
    "--param", "--sysroot", "--output", "-plugin", "--plugin", "-soname", "-rpath", "-dumpbase",
    "-dumpdir", "-flavor", "-dynamic-linker"});
// clang-format on

bool is_source(std::string_view path) {
  return matches_any(path,
                     {"*.c",    "*.cc", "*.cpp", "*.cxx", "*.c++", "*.C",   "*.i",   "*.ii",
                      "*.s",    "*.S",  "*.m",   "*.mm",  "*.h",   "*.hh",  "*.hpp", "*.hxx",
                      "*.cppm", "*.cu", "*.f",   "*.F",   "*.f??", "*.F??", "*.ll",  "*.ixx"});
}

// The hash is short, so that it cannot give away a secret that was passed with -D.
uint16_t hash_macros(const Operands& operands) {
  std::string flags;
  for (size_t at = 0; at < operands.all().size(); ++at) {
    const std::string_view word = operands.at(at);
    if (word.starts_with("-D") || word.starts_with("-U") || word.starts_with("-O") ||
        word.starts_with("-std=")) {
      flags.append(word).append(word == "-D" || word == "-U" ? operands.at(at + 1) : "");
    }
  }
  return static_cast<uint16_t>(std::hash<std::string>()(flags));
}

// What a compiler writes if it is given no -o.
void guess_compiler_output(const Operands& operands, bool stops_early, ToolUse& use) {
  use.is_output_a_guess = true;
  const std::string_view file = base_name(use.source);
  const std::string stem(file.substr(0, file.rfind('.')));
  if (use.only_preprocesses || use.output == "-" || operands.has("-fsyntax-only")) {
    use.output.clear();
  } else if (matches_any(file, {"*.h", "*.hh", "*.hpp", "*.hxx"}) ||
             operands.value_of("-x", true).ends_with("-header")) {
    use.output = use.source + ".gch";
  } else if (operands.has("--precompile")) {
    use.output = stem + ".pcm";
  } else {
    use.output = !stops_early ? "a.out" : stem + (operands.has("-S") ? ".s" : ".o");
  }
}

void read_compiler(const Operands& operands, bool is_linker, ToolUse& use) {
  use.inputs = operands.plain(kFlagsWithValues);
  const auto source = std::ranges::find_if(use.inputs, is_source);
  use.only_preprocesses = !is_linker && (operands.has("-E") || operands.has("-M") ||
                                         operands.has("-MM") || use.tool == "cpp");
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
  } else if (use.output.empty() || use.output == "-") {
    guess_compiler_output(operands, stops_early, use);
  }
  // No one of several sources stands for the whole step.
  if (const auto sources = std::ranges::count_if(use.inputs, is_source); sources > 1) {
    use.more_outputs = stops_early && use.is_output_a_guess ? static_cast<int>(sources - 1) : 0;
    use.source.clear();
  }
}

void read_archiver(const Operands& operands, ToolUse& use) {
  use.kind = StepKind::kArchive;
  use.only_amends_output = use.tool.ends_with("ranlib");
  use.inputs = operands.plain(kFlagsWithValues);
  // The operation's letters may come with a dash or without.
  const bool has_bare_letters = !use.only_amends_output && !operands.has("-*");
  const auto first_like = [&use](std::string_view glob) {
    return std::ranges::find_if(
        use.inputs, [glob](const std::string& path) { return matches_glob(glob, path); });
  };
  // To move or insert a member, ar takes the name of another member before that of the archive.
  const auto archive = first_like(first_like("*.a") != use.inputs.end() ? "*.a" : "*.*");
  const size_t place = archive != use.inputs.end() ? archive - use.inputs.begin()
                                                   : static_cast<size_t>(has_bare_letters);
  if (place >= use.inputs.size()) {
    use.role = Role::kChore;
    return;
  }
  use.output = use.inputs[place];
}

}  // namespace

std::optional<ToolUse> read_compilers(const Invocation& call) {
  ToolUse use{.role = Role::kToolchain, .tool = call.tool, .is_known_tool = true};
  if (call.is_any({"gcc", "g++", "cc", "c++", "cpp", "clang", "gfortran", "flang*", "gccgo", "tcc",
                   "nvcc", "icx", "icpx", "as", "cc1", "cc1plus", "llc"})) {
    read_compiler(call.operands, false, use);
    use.macros_hash = hash_macros(call.operands);
  } else if (call.is_any({"ld", "ld.*", "lld", "rust-lld", "mold", "collect2"})) {
    read_compiler(call.operands, true, use);
  } else if (call.is_any({"ar", "gcc-ar", "llvm-ar", "*ranlib"})) {
    read_archiver(call.operands, use);
  } else {
    return std::nullopt;
  }
  return use;
}

}  // namespace phaseprof
