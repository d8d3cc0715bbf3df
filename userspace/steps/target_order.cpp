#include "steps/target_order.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <utility>

#include "base/text.h"

namespace phaseprof {
namespace {

// Returns an empty string unless the word is the goal that builds one target.
std::string target_of_goal(std::string_view goal) {
  const std::string name = absl::StrReplaceAll(std::string(goal), {{"\\", ""}});
  const absl::string_view trimmed = absl::StripAsciiWhitespace(name);
  const std::string_view plain(trimmed.data(), trimmed.size());
  return plain.ends_with(".dir/all") ? std::string(plain.substr(0, plain.rfind('/'))) : "";
}

}  // namespace

// CMake writes each prerequisite on a line of its own.
TargetOrder::TargetOrder(std::string_view makefile) {
  for (const std::string_view line : split(makefile, '\n')) {
    const size_t colon = line.starts_with('\t') ? line.npos : line.find(".dir/all:");
    if (colon == line.npos) {
      continue;
    }
    const size_t end = line.find(':', colon);
    Target& target = targets_[target_of_goal(line.substr(0, end))];
    if (std::string earlier = target_of_goal(line.substr(end + 1)); !earlier.empty()) {
      target.prerequisites.push_back(std::move(earlier));
    }
  }
}

std::optional<std::vector<DriverId>> TargetOrder::begin_run(const std::string& target,
                                                            DriverId run) {
  const auto found = targets_.find(target);
  if (found == targets_.end()) {
    return std::nullopt;
  }
  if (const std::optional<DriverId> first = std::exchange(found->second.latest_run, run)) {
    return std::vector{*first};
  }
  std::vector<DriverId> awaited;
  for (const std::string& name : found->second.prerequisites) {
    if (const auto other = targets_.find(name);
        other != targets_.end() && other->second.latest_run) {
      awaited.push_back(other->second.latest_run.value_or(DriverId{}));
    }
  }
  return awaited;
}

}  // namespace phaseprof
