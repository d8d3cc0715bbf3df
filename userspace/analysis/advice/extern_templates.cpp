// Finds the templates that many steps instantiate, where one step could do it for all.
//
// `extern template` spares the bodies of functions, and never the layout of a class. It helps only
// where steps use the same arguments, which are seldom known, so this advice is conditional.
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "analysis/advice/advisers.h"
#include "base/text.h"

namespace phaseprof {
namespace {

constexpr size_t kTemplatesTried = 20;
constexpr int64_t kLeastStepsInstantiating = 3;

struct ExternCandidate {
  int64_t instantiating = 0;
  int64_t compiling = 0;
  int64_t once = 0;  // Instantiating it in the one step that still must.
  int64_t steps = 0;
  bool is_class = false;
  FileLine declared;
};

std::string_view enclosing_scope(std::string_view name) {
  const size_t at = name.rfind("::");
  return name.substr(0, at == std::string_view::npos ? 0 : at);
}

// "ns::Box::get" for "ns::Box<int>::get(bool) const".
std::string without_arguments(std::string_view name) {
  std::string plain;
  int depth = 0;
  for (const char each : name) {
    if (each == '(' && depth == 0) {
      break;
    }
    depth += each == '<' ? 1 : 0;
    if (depth == 0) {
      plain += each;
    }
    depth -= each == '>' && depth > 0 ? 1 : 0;
  }
  // A template's name leaves out inline namespaces, and a demangled function's does not.
  return absl::StrReplaceAll(plain, {{"::__cxx11::", "::"}, {"::__1::", "::"}});
}

// A library's inner templates are not for its users to name. The standard containers and algorithms
// are used with so many arguments that their totals say nothing about any one instantiation.
bool is_worth_declaring(std::string_view name, const FileLine& declared, bool has_arguments) {
  if (name.starts_with("std::") && !has_arguments) {
    return matches_any_glob(std::array{"std::*basic_regex*", "std::regex_*"}, name);
  }
  const bool is_library = !declared.first || declared.first->role == FileRole::kLibraryHeader;
  return is_library ? !matches_any_glob(std::array{"_*", "*::_*", "*::detail::*", "*_internal::*",
                                                   "*::internal::*"},
                                        name)
                    : declared.first->role != FileRole::kSource;
}

// The members of a class template count as one, since one declaration covers them all.
absl::flat_hash_map<std::string, ExternCandidate> find_extern_candidates(
    const CauseTotals& causes) {
  absl::flat_hash_map<std::string_view, const TemplateTotal*> templates;
  for (const auto& [name, total] : causes.templates) {
    templates[name->text] = &total;
  }
  absl::flat_hash_map<std::string, ExternCandidate> candidates;
  for (const auto& [key, request] : causes.requests) {
    const auto& [member, arguments] = key;
    const bool is_class = !arguments && templates.contains(enclosing_scope(member->text));
    const std::string_view name = is_class ? enclosing_scope(member->text) : member->text;
    const auto total = templates.find(name);
    if (request.steps.distinct() < kLeastStepsInstantiating || total == templates.end() ||
        !is_worth_declaring(name, total->second->declared, arguments != nullptr)) {
      continue;
    }
    ExternCandidate& candidate = candidates[fmt::format("{}{}", name, text_of(arguments))];
    candidate.instantiating += request.samples;
    candidate.once +=
        std::llround(static_cast<double>(request.largest_step_samples) * request.steps.builds());
    candidate.steps = std::max(candidate.steps, request.steps.runs());
    candidate.is_class = is_class;
    candidate.declared = total->second->declared;
  }
  for (const auto& [key, function] : causes.functions) {
    if (candidates.empty() || function.steps < kLeastStepsInstantiating) {
      continue;
    }
    const std::string name = without_arguments(key.first->text);
    for (const std::string& owner : {name, std::string(enclosing_scope(name))}) {
      if (const auto found = candidates.find(owner); found != candidates.end()) {
        found->second.compiling += function.samples;
        break;
      }
    }
  }
  return candidates;
}

}  // namespace

std::vector<Advice> advise_extern_templates(const CauseTotals& causes,
                                            const IncludeGraph& /*graph*/) {
  const auto candidates = find_extern_candidates(causes);
  std::vector<Advice> all;
  for (const auto* entry : ranked(candidates, &ExternCandidate::instantiating, kTemplatesTried)) {
    const auto& [name, each] = *entry;
    const double spared_share =
        1 - static_cast<double>(each.once) / static_cast<double>(each.instantiating);
    const std::string declaration = each.is_class
                                        ? fmt::format("class {}<ARGUMENTS>;", name)
                                        : fmt::format("RESULT {}{}(PARAMETERS);", name,
                                                      name.ends_with('>') ? "" : "<ARGUMENTS>");
    all.push_back(
        {.kind = "extern_template",
         .subject = name,
         .action = fmt::format("declare {} extern", name),
         .saves_cpu_seconds = causes.seconds(each.instantiating + each.compiling) * spared_share,
         .is_conditional = true,
         .why = fmt::format(
             "{} steps instantiate {}{}{}, which takes {:.1f} s{}.", each.steps,
             each.is_class ? "members of " : "", name,
             each.declared.first
                 ? " (" + place_text(each.declared.first->text, each.declared.second) + ")"
                 : "",
             causes.seconds(each.instantiating),
             each.compiling > 0 ? fmt::format(", and compiling the result takes {:.1f} s more",
                                              causes.seconds(each.compiling))
                                : ""),
         .how = fmt::format(
             "If they use the same arguments, put `extern template {0}` in a header that they "
             "share, and `template {0}` in one source file. An optimizing compiler still "
             "instantiates inline functions; call those through an ordinary function instead.",
             declaration),
         .samples = each.instantiating + each.compiling,
         .steps = each.steps});
  }
  return all;
}

}  // namespace phaseprof
