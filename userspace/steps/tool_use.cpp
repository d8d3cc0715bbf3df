#include "steps/tool_use.h"

#include <array>
#include <filesystem>

#include "steps/program_reader.h"

namespace phaseprof {

// The build writes this file. It declares the readers in steps/programs, as kProgramReaders.
#include "program_readers.inc"

namespace {

constexpr size_t kMaxFirstWords = 16;

// Returns the words from the script's name on, if the program is an interpreter that runs a script.
std::span<const Word> script_words(const Invocation& call) {
  const bool is_shell = is_shell_name(call.tool);
  if (call.surroundings.is_shell_line ||
      (!is_shell && !call.is_any({"python*", "pypy*", "perl*", "ruby*", "node"}))) {
    return {};
  }
  for (size_t at = 1; at < call.words.size(); ++at) {
    const std::string_view word = call.words[at].text;
    if (!word.starts_with('-')) {
      return call.words.subspan(at);
    }
    // After these flags comes the text of a program, and not the name of a file.
    if (!word.starts_with("--") && (word.ends_with('c') || (!is_shell && word.ends_with('e')))) {
      break;
    }
    at += is_shell && word.ends_with('o') ? 1 : 0;
  }
  return {};
}

std::optional<ToolUse> ask_readers(const Invocation& call) {
  std::optional<ToolUse> known;
  for (size_t at = 0; at < kProgramReaders.size() && !known; ++at) {
    known = kProgramReaders.at(at)(call);
  }
  return known;
}

}  // namespace

std::string_view Surroundings::variable(std::string_view name) const {
  for (const std::string_view entry : environment) {
    if (entry.starts_with(name) && entry.substr(name.size()).starts_with('=')) {
      return entry.substr(name.size() + 1);
    }
  }
  return {};
}

std::string absolute_path(const std::string& directory, const std::string& path) {
  std::string whole = path.starts_with('/') || directory.empty() ? path : directory + "/" + path;
  if (whole.find("/.") != std::string::npos || whole.find("//") != std::string::npos) {
    whole = std::filesystem::path(whole).lexically_normal().string();
  }
  return whole;
}

bool is_shell_name(std::string_view tool) {
  return matches_any(tool, {"sh", "dash", "bash", "ash", "zsh", "ksh", "mksh"});
}

std::optional<int> parse_slots(std::string_view text) {
  const std::optional<uint64_t> number = parse_number(text);
  if (!number) {
    return std::nullopt;
  }
  return *number == 0 || *number > ToolUse::kUnlimitedSlots ? ToolUse::kUnlimitedSlots
                                                            : static_cast<int>(*number);
}

std::optional<int> Invocation::jobs_flag() const {
  const std::string text = operands.value_of("-j", true);
  return parse_slots(text.empty() ? operands.value_of("--jobs") : text);
}

int Invocation::cpus_within_quota() const {
  const double quota = surroundings.cpu_quota;
  return quota > 0 && quota < cpus ? std::max(static_cast<int>(quota), 1) : cpus;
}

ToolUse driver_with(std::initializer_list<SlotsSetting> settings, DriverHabits habits) {
  ToolUse use{.role = Role::kDriver, .habits = std::move(habits)};
  for (const auto& [slots, source] : settings) {
    if (slots) {
      use.slots = *slots;
      use.habits.slots_source = source;
      break;
    }
  }
  return use;
}

ToolUse configure_step(std::string_view tool, std::string_view name) {
  return {.role = Role::kToolchain,
          .tool = std::string(tool),
          .stage = Stage::kConfigure,
          .name = std::string(name),
          .is_name_local = true};
}

ToolUse test_step(std::string name) {
  return {.role = Role::kToolchain, .stage = Stage::kTest, .name = std::move(name)};
}

ToolUse read_other_program(const Invocation& call, std::string_view action) {
  ToolUse use{.inputs = call.operands.plain(), .is_output_a_guess = true};
  if (matches_any(action, {"touch", "cp", "mv", "ln", "install", "copy*", "strip", "objcopy"})) {
    use.output = use.inputs.empty() ? "" : use.inputs.back();
  }
  for (const std::string_view flag : {"-o", "--output"}) {
    // To these programs the flag means something else.
    if (const std::string value = call.operands.value_of(flag);
        !value.empty() && !value.starts_with('-') &&
        !call.is_any({"*grep", "ps", "ssh", "find", "install", "unzip", "bash"})) {
      use.output = value;
    }
  }
  return use;
}

ToolUse read_tool_use(const std::string& tool, std::span<const Word> words, int cpus,
                      const Surroundings& surroundings) {
  const Invocation call{tool, words, cpus, surroundings};
  const std::span<const Word> script = script_words(call);
  std::optional<ToolUse> known;
  if (!script.empty()) {
    known = ask_readers(
        {"script:" + std::string(base_name(script.front().text)), script, cpus, surroundings});
  }
  known = known ? std::move(known) : ask_readers(call);
  ToolUse use = known ? std::move(*known) : read_other_program(call, tool);
  use.tool = use.tool.empty() ? tool : use.tool;
  use.slots = words.empty() ? 0 : use.slots;
  if (use.name.empty() && (use.output.empty() || use.is_output_a_guess)) {
    const std::span<const Word> named = script.empty() ? words : script;
    for (const Word& word : named.first(std::min(named.size(), kMaxFirstWords))) {
      use.first_words.push_back(word.text);
    }
  }
  return use;
}

bool is_build_tool(const std::string& tool) {
  // A tool that is given no arguments has only a chore to do, so its role says too little.
  const ToolUse use = read_tool_use(tool, {}, 1);
  return use.is_known_tool || use.role == Role::kDriver;
}

}  // namespace phaseprof
