#include "probes/name_globs.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "process/tool_name.h"

namespace phaseprof {
namespace {

bool has_any_of(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

std::vector<std::string> split_at_bars(const std::string& text) {
  std::vector<std::string> globs;
  for (const std::string_view piece : split(text, '|')) {
    globs.emplace_back(absl::StripAsciiWhitespace(std::string(piece)));
  }
  std::erase(globs, "");
  return globs;
}

// Each of these two returns what to write in place of a glob that cannot match, or else nothing.
std::string remedy_for_base_name(const std::string& glob) {
  if (has_any_of(glob, "/")) {
    return "give a name without its directory";
  }
  if (matches_glob("*{*,*}*", glob) || matches_glob("?*[?*]*", glob)) {
    return "only * and ? are special in a glob, so list the names with | between them";
  }
  if (matches_glob("*, *", glob)) {
    return "put | between names, not a comma";
  }
  return "";
}

std::string remedy_for_tool(const std::string& glob) {
  if (std::string remedy = remedy_for_base_name(glob); !remedy.empty() || has_any_of(glob, "*?")) {
    return remedy;
  }
  const std::string name = tool_name(glob).name;
  return name == glob ? "" : fmt::format("that tool is known by the name '{}'", name);
}

void check_globs(const std::vector<std::string>& globs,
                 std::string (*remedy_for)(const std::string&), const std::string& place,
                 const MarkerWarning& warn) {
  if (globs.empty()) {
    throw Error(place + ": there is no name between the bars", "write it like cc1|cc1plus");
  }
  std::vector<std::string> faults;
  for (const std::string& glob : globs) {
    if (const std::string remedy = remedy_for(glob); !remedy.empty()) {
      faults.push_back(fmt::format("{}: '{}' can never match; {}", place, printable(glob), remedy));
    }
  }
  if (faults.size() == globs.size()) {
    throw Error(faults.front());
  }
  if (warn) {
    std::ranges::for_each(faults, warn);
  }
}

}  // namespace

std::string checked_binary(const std::string& binary, const std::string& directory,
                           const std::string& place, const MarkerWarning& warn) {
  if (binary.empty()) {
    return binary;
  }
  if (!has_any_of(binary, "/")) {
    const std::vector<std::string> globs = split_at_bars(binary);
    check_globs(globs, remedy_for_base_name, place, warn);
    return join(globs, "|");
  }
  std::string path =
      directory.empty() || binary.starts_with('/') ? binary : directory + "/" + binary;
  const bool looks_like_pattern = has_any_of(binary, "|*?") || binary.starts_with("~/");
  if (looks_like_pattern && access(path.c_str(), F_OK) != 0) {
    throw Error(fmt::format("{}: '{}' can never match, as |, *, ? and ~ mean nothing in a path",
                            place, printable(binary)),
                "give one file's path, or globs for base names without a directory");
  }
  return path;
}

std::vector<std::string> checked_tool_globs(const std::vector<std::string>& entries,
                                            const std::string& place, const MarkerWarning& warn) {
  if (entries.empty()) {
    return {};
  }
  std::vector<std::string> globs = split_at_bars(join(entries, "|"));
  check_globs(globs, remedy_for_tool, place, warn);
  return globs;
}

}  // namespace phaseprof
