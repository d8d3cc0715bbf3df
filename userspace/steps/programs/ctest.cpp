// ctest, and the files in which CMake lists the tests for it.
#include <absl/strings/ascii.h>

#include <deque>

#include "steps/program_reader.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxTestFiles = 2000;
constexpr size_t kMaxTestFileBytes = size_t{16} << 20;  // For all of the files together.

// Takes an argument such as [=[any text]=], or returns nothing if there is none at the front.
std::optional<std::string> take_bracket_argument(std::string_view& text) {
  const size_t second = text.starts_with('[') ? text.find_first_not_of('=', 1) : text.npos;
  if (second == text.npos || text[second] != '[') {
    return std::nullopt;
  }
  const std::string closing = "]" + std::string(second - 1, '=') + "]";
  const size_t end = std::min(text.find(closing, second), text.size());
  std::string argument(text.substr(second + 1, end - second - 1));
  text.remove_prefix(std::min(end + closing.size(), text.size()));
  return argument;
}

std::string take_cmake_argument(std::string_view& text) {
  if (std::optional<std::string> argument = take_bracket_argument(text)) {
    return *argument;
  }
  const bool is_quoted = text.starts_with('"');
  const std::string_view ends = is_quoted ? "\"" : " \t\r\n()";
  std::string argument;
  size_t at = is_quoted ? 1 : 0;
  for (; at < text.size() && ends.find(text[at]) == ends.npos; ++at) {
    at += text[at] == '\\' && at + 1 < text.size() ? 1 : 0;
    argument += text[at];
  }
  text.remove_prefix(std::min(at + (is_quoted ? 1 : 0), text.size()));
  return argument;
}

// Takes the next command, as its name and then its arguments. Nothing is evaluated: CMake writes
// these files with every variable already expanded.
std::vector<std::string> take_cmake_command(std::string_view& text) {
  std::vector<std::string> words;
  while (!text.empty()) {
    const char letter = text.front();
    if (letter == '#') {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
    } else if (letter == '(' || letter == ')' || absl::ascii_isspace(letter)) {
      text.remove_prefix(1);
      if (letter == ')') {
        break;
      }
    } else {
      const size_t before = text.size();
      words.push_back(take_cmake_argument(text));
      text.remove_prefix(text.size() == before ? 1 : 0);
    }
  }
  return words;
}

TestNames list_ctest_tests(const FileReader& read_file, const std::string& top) {
  TestNames names;
  std::deque<std::string> files = {absolute_path(top, "CTestTestfile.cmake")};
  std::set<std::string> seen;
  size_t bytes = 0;
  for (size_t at = 0; at < std::min(files.size(), kMaxTestFiles) && bytes < kMaxTestFileBytes;
       ++at) {
    if (!seen.insert(files[at]).second) {
      continue;
    }
    const std::string whole = read_file(files[at]);
    const std::string directory = directory_name(files[at]);
    bytes += whole.size();
    for (std::string_view text = whole; !text.empty();) {
      const std::vector<std::string> words = take_cmake_command(text);
      const std::string command = words.size() < 2 ? "" : absl::AsciiStrToLower(words.front());
      if (command == "add_test") {
        names.add(words[1], std::span(words).subspan(2));
      } else if (command == "include" && files.size() < kMaxTestFiles) {
        files.push_back(absolute_path(directory, words[1]));
      } else if (command == "subdirs" && files.size() < kMaxTestFiles) {
        files.push_back(absolute_path(directory, words[1] + "/CTestTestfile.cmake"));
      }
    }
  }
  return names;
}

}  // namespace

std::optional<ToolUse> read_ctest(const Invocation& call) {
  if (!call.is_any({"ctest"})) {
    return std::nullopt;
  }
  const Operands& operands = call.operands;
  const Surroundings& surroundings = call.surroundings;
  const std::string top = absolute_path(surroundings.directory, operands.value_of("--test-dir"));
  // As a dashboard client, it also configures and builds.
  const bool is_dashboard = std::ranges::any_of(operands.all(), [](const Word& each) {
    return matches_any(each.text,
                       {"-S*", "-D*", "-T*", "--script*", "--dashboard", "--build-and-test"});
  });
  ToolUse use = driver_with(
      {{call.jobs_flag(), "-j"},
       {parse_slots(operands.value_of("--parallel")), "--parallel"},
       {parse_slots(surroundings.variable("CTEST_PARALLEL_LEVEL")), "CTEST_PARALLEL_LEVEL"},
       // A preset or a bare -j sets a number that we cannot see.
       {operands.has("--preset*") || operands.has("-j") ? std::nullopt : std::optional(1),
        "default"}},
      {.runs_only_tests = !is_dashboard,
       .may_change_directory = false,
       .list_tests = [read = surroundings.read_file, top] { return list_ctest_tests(read, top); }});
  use.stage = Stage::kTest;
  return use;
}

}  // namespace phaseprof
