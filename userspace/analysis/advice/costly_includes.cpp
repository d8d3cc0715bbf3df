// Finds the #include lines, in the project's own headers, that bring the most time into its steps.
//
// Removing such a line does not save all the time below it. If it brings in <nlohmann/json.hpp>,
// and that brings in <string>, then some later line will bring in <string> instead. So only the
// files that never arrive by another route count, and only in steps that were not seen to use them.
#include <fmt/format.h>

#include "analysis/advice/advisers.h"
#include "base/text.h"

namespace phaseprof {
namespace {

constexpr size_t kIncludesTried = 40;
constexpr int64_t kLeastStepsIncluding = 3;

// Short names for two files. If they would be equal, each gets its directory, as in asm/pgtable.h.
std::pair<std::string, std::string> names_apart(const std::string& one, const std::string& other) {
  const auto with_directory = [](const std::string& path) {
    return fmt::format("{}/{}", base_name(directory_name(path)), base_name(path));
  };
  std::pair names(short_file_name(one), short_file_name(other));
  return names.first != names.second ? names
                                     : std::pair(with_directory(one), with_directory(other));
}

Advice advise_on_include(const CauseTotals& causes, const IncludeGraph& graph, const Name& name,
                         const FileLine& place, const IncludeTotal& include) {
  const HeaderTotal& header = causes.headers.at(name);
  int64_t exclusive = 0;
  int64_t users = 0;
  for (const Name& file : graph.exclusive_closure(name)) {
    exclusive += causes.headers.at(file).self.both();
    users = std::max(users, causes.headers.at(file).using_steps);
  }
  // Something presumably needs it, in each build.
  const double needing = std::max(static_cast<double>(users), header.steps.builds());
  const double unneeded_share = std::max(1 - needing / static_cast<double>(include.steps), 0.0);
  const double exclusive_share =
      std::min(static_cast<double>(exclusive) / static_cast<double>(header.total.both()), 1.0);
  const double own_seconds = causes.seconds(include.samples) * exclusive_share;
  const auto [short_name, includer] = names_apart(name->text, place.first->text);
  const std::string line = place_text(place.first->text, place.second);
  return {
      .kind = "remove_include",
      .subject = line,
      .action = fmt::format("move the #include of {} out of {}", short_name, includer),
      .saves_cpu_seconds = own_seconds * unneeded_share,
      .is_conditional = true,
      .why =
          fmt::format("{} brings {} into {} steps, which takes {:.1f} s. Of that, {:.1f} s is "
                      "in files that arrive in no other way. {} of those steps {} seen to "
                      "use its code.",
                      line, name->text, include.steps, causes.seconds(include.samples), own_seconds,
                      users == 0 ? "None" : std::to_string(users), users > 1 ? "were" : "was"),
      .how = fmt::format("If {} can do with forward declarations, or with its inline code moved "
                         "to a source file, include {} only in the sources that use it.",
                         includer, short_name),
      .samples = include.samples,
      .steps = include.steps};
}

}  // namespace

std::vector<Advice> advise_removing_includes(const CauseTotals& causes, const IncludeGraph& graph) {
  absl::flat_hash_map<std::pair<Name, FileLine>, IncludeTotal> includes;
  for (const auto& [name, header] : causes.headers) {
    for (const auto& [place, total] : header.includes) {
      if (place.first->role == FileRole::kProjectHeader &&
          static_cast<double>(total.steps) >= kLeastStepsIncluding * header.steps.builds()) {
        includes[{name, place}] = total;
      }
    }
  }
  std::vector<Advice> all;
  for (const auto* entry : ranked(includes, &IncludeTotal::samples, kIncludesTried)) {
    const auto& [name, place] = entry->first;
    all.push_back(advise_on_include(causes, graph, name, place, entry->second));
  }
  return all;
}

}  // namespace phaseprof
