#include "analysis/comparison/toolchain_changes.h"

#include <fmt/format.h>

#include "base/text.h"

namespace phaseprof {
namespace {

std::string versions_text(const Runs::Tool& tool) {
  return tool.versions.empty() ? "unknown version"
                               : join({tool.versions.begin(), tool.versions.end()}, ", ");
}

std::string build_text(const Runs::Tool& tool) {
  constexpr size_t kShownDigits = 12;
  return fmt::format("{}{}build {}", join({tool.versions.begin(), tool.versions.end()}, ", "),
                     tool.versions.empty() ? "" : ", ",
                     tool.build_ids.begin()->substr(0, kShownDigits));
}

// A build id is known only for a program that was sampled, so a side may lack some by chance.
bool has_no_build_in_common(const Runs::Tool& one, const Runs::Tool& other) {
  return !one.build_ids.empty() && !other.build_ids.empty() &&
         std::ranges::none_of(one.build_ids,
                              [&other](const auto& id) { return other.build_ids.contains(id); });
}

}  // namespace

std::vector<ToolchainChange> compare_toolchains(const Runs& base, const Runs& now) {
  std::vector<ToolchainChange> changes;
  // An outline lists only the compilers, so a tool that it lacks may still have run.
  const bool knows_all = base.has_programs && now.has_programs;
  for (const auto& [name, before] : base.tools) {
    const auto found = now.tools.find(name);
    if (found == now.tools.end()) {
      if (knows_all) {
        changes.push_back({name, versions_text(before), ""});
      }
    } else if (before.versions != found->second.versions) {
      changes.push_back({name, versions_text(before), versions_text(found->second)});
    } else if (has_no_build_in_common(before, found->second)) {
      changes.push_back({name, build_text(before), build_text(found->second)});
    }
  }
  for (const auto& [name, after] : now.tools) {
    if (knows_all && !base.tools.contains(name)) {
      changes.push_back({name, "", versions_text(after)});
    }
  }
  return changes;
}

}  // namespace phaseprof
