#include "probes/survey.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/text.h"
#include "files/contents.h"
#include "probes/planner.h"
#include "probes/presets.h"
#include "process/tool_name.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxFiles = 64;
constexpr size_t kFunctionsPerQuestion = 2000;
constexpr std::array<const char*, 4> kMarkerUses = {"span", "mark", "end", "sampled"};
constexpr std::array<const char*, 5> kHeaderUses = {"", "mark", "end", "scope", ""};

struct Binary {
  Fd contents;
  std::string path;
  Description description;
};

Binary open_binary(SandboxClient& sandbox, const std::string& path) {
  errno = EISDIR;
  Fd contents = open_if_regular(open_file(path, O_PATH));
  if (!contents) {
    throw system_error("cannot read '" + printable(path) + "'", errno);
  }
  Description description = sandbox.describe(contents.get()).value_or(Description());
  if (!description.is_64_bit) {
    throw Error("'" + printable(path) + "' is not a 64-bit program or library for this machine",
                "for a script or a wrapper, name the binary that it runs");
  }
  return {std::move(contents), canonical_path(path), std::move(description)};
}

std::vector<Binary> with_marked_libraries(SandboxClient& sandbox, const std::string& path,
                                          const MarkerSet& presets, const SearchPlaces& places) {
  std::vector<Binary> binaries;
  binaries.reserve(kMaxFiles);
  binaries.push_back(open_binary(sandbox, path));
  for (size_t at = 0; at < binaries.size(); ++at) {
    const Binary& binary = binaries[at];
    for (const std::string& library : binary.description.needed_libraries) {
      const auto is_for_it = [&library](const Marker& marker) {
        return is_meant_for(marker, library);
      };
      const auto candidates = library_candidates(library, binary.path, binary.description, places);
      const auto found = std::ranges::find_if(
          candidates, [](const std::string& each) { return !canonical_path(each).empty(); });
      if (std::ranges::any_of(presets.markers, is_for_it) && found != candidates.end() &&
          std::ranges::count(binaries, canonical_path(*found), &Binary::path) == 0 &&
          binaries.size() < kMaxFiles) {
        binaries.push_back(open_binary(sandbox, *found));
      }
    }
  }
  return binaries;
}

void add_preset_findings(SandboxClient& sandbox, const Binary& binary,
                         const std::vector<const Marker*>& markers,
                         std::vector<Finding>& findings) {
  for (const FilePlan::Entry& entry :
       plan_file(sandbox, binary.contents.get(), binary.path, binary.description, markers)
           .entries) {
    const Marker& marker = *entry.marker;
    if (!entry.functions.empty()) {
      findings.push_back({"preset " + marker.preset,
                          entry.problem.empty() ? kMarkerUses.at(raw(marker.kind)) : "none",
                          marker.name_argument ? "(from an argument)" : marker.name,
                          marker.category, printable(entry.functions.front().name),
                          printable(binary.path), entry.problem});
    }
  }
}

// A function that cannot be a span, for want of known exits, may still be a mark.
void add_function_findings(SandboxClient& sandbox, const Binary& binary,
                           std::span<const FunctionSymbol> functions,
                           std::vector<Finding>& findings) {
  std::vector<PlanRequest> requests;
  for (const FunctionSymbol& function : functions) {
    requests.push_back({function.address, function.size, true, true});
    requests.push_back({function.address, function.size, false, false});
  }
  const auto plans =
      sandbox.plan_probes(binary.contents.get(), requests)
          .value_or(std::vector<ProbePlan>(requests.size(), {"it could not be read"}));
  for (size_t at = 0; at < functions.size(); ++at) {
    const std::string& problem = plans[2 * at].refusal;
    const char* other_use = plans[2 * at + 1].refusal.empty() ? "mark" : "none";
    findings.push_back({.source = "symbol",
                        .use = problem.empty() ? "span, mark" : other_use,
                        .function = printable(functions[at].signature),
                        .binary = printable(binary.path),
                        .problem = printable(problem)});
  }
}

}  // namespace

std::optional<std::string> survey_reader(const std::string& path, const SearchPlaces& places) {
  SandboxClient sandbox;
  MarkerSet libraries = select_presets(true, {});
  for (const char* name : {"libLLVM*", "libpython3*"}) {
    libraries.markers.emplace_back().binary = name;
  }
  std::optional<std::string> problem;
  for (const Binary& binary : with_marked_libraries(sandbox, path, libraries, places)) {
    const CompilerFile file =
        sandbox.recognize_compiler(binary.contents.get()).value_or(CompilerFile());
    for (const CompilerPart& part : file.parts) {
      if (problem.value_or("").empty()) {
        problem = printable(part.problem);
      }
    }
  }
  return problem;
}

std::vector<Finding> survey_markers(const std::string& path, const SearchPlaces& places) {
  SandboxClient sandbox;
  const MarkerSet presets = select_presets(true, {});
  const std::vector<Binary> binaries = with_marked_libraries(sandbox, path, presets, places);
  const std::string tool = tool_name(binaries.front().path).name;
  const bool is_library = tool.find(".so") != std::string::npos;
  std::vector<Finding> findings;
  for (const Binary& binary : binaries) {
    std::vector<const Marker*> markers;
    for (const Marker& marker : presets.markers) {
      const bool is_for_file =
          marker.binary.empty() ? !is_library : is_meant_for(marker, binary.path);
      if (is_for_file && (is_library || marker.applies_to(tool))) {
        markers.push_back(&marker);
      }
    }
    add_preset_findings(sandbox, binary, markers, findings);
  }
  for (const MarkerSet& set : all_presets()) {
    for (const ToolRule& rule : set.tools) {
      if (!rule.phase.empty() && matches_any_glob(rule.tools, tool)) {
        findings.push_back({"preset " + set.presets.front().name, "whole run", rule.phase,
                            rule.category, "", printable(binaries.front().path)});
      }
    }
  }
  for (const HeaderSite& site : binaries.front().description.header_sites) {
    if (const std::string_view use = kHeaderUses.at(raw(site.kind) % kHeaderUses.size());
        !use.empty()) {
      findings.push_back({"phaseprof.h", std::string(use), printable(site.name), "", "",
                          printable(binaries.front().path)});
    }
  }
  return findings;
}

void check_marker(const Marker& marker) {
  if (!marker.binary.starts_with('/') || canonical_path(marker.binary).empty() ||
      marker.is_optional) {
    return;
  }
  SandboxClient sandbox;
  const Binary binary = open_binary(sandbox, marker.binary);
  const FilePlan plan =
      plan_file(sandbox, binary.contents.get(), binary.path, binary.description, {&marker});
  if (const std::string& problem = plan.entries.front().problem; !problem.empty()) {
    throw Error(marker.origin + ": " + problem);
  }
}

std::vector<Finding> survey_functions(const std::string& path, const std::string& glob) {
  SandboxClient sandbox;
  const Binary binary = open_binary(sandbox, path);
  const auto matches = sandbox.find_functions(binary.contents.get(), {{glob, true}});
  if (!matches) {
    throw Error("cannot list the functions of '" + printable(path) + "'",
                "check that it is not damaged, or give a narrower glob");
  }
  std::vector<Finding> findings;
  for (std::span<const FunctionSymbol> rest = matches->front(); !rest.empty();) {
    const size_t count = std::min(rest.size(), kFunctionsPerQuestion);
    add_function_findings(sandbox, binary, rest.first(count), findings);
    rest = rest.subspan(count);
  }
  std::ranges::stable_sort(findings, {}, &Finding::function);
  return findings;
}

}  // namespace phaseprof
