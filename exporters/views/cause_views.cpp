#include "exporters/views/cause_views.h"

#include <fmt/format.h>

#include "analysis/causes/include_graph.h"
#include "base/error.h"
#include "base/text.h"
#include "exporters/encoding/json_writer.h"

namespace phaseprof {
namespace {

constexpr size_t kListedIncluders = 20;
constexpr size_t kNameCharacters = 70;

// Like tabulate(), for the entries of a map.
template <typename Entry, typename FieldsOf>
Table tabulate_entries(const std::vector<const Entry*>& entries, const FieldsOf& fields_of) {
  const Entry blank{};
  return tabulate(entries, [&](const Entry* entry) {
    const auto& [key, total] = entry != nullptr ? *entry : blank;
    return fields_of(key, total);
  });
}

Cell share_of_compilers(int64_t samples, const CauseTotals& causes) {
  return 100 * static_cast<double>(samples) / static_cast<double>(causes.samples());
}

Cell line_or_unknown(int line) {
  return line > 0 ? Cell(int64_t{line}) : Cell();
}

std::string short_place(const FileLine& place) {
  const std::string file = place.first ? short_file_name(place.first->text) : "";
  return place.second > 0 && !file.empty() ? fmt::format("{}:{}", file, place.second) : file;
}

std::string no_subject_reasons(const CauseTotals& causes) {
  std::vector<std::string> pieces;
  for (const auto* entry : ranked(causes.samples_by_reason, std::identity())) {
    pieces.push_back(fmt::format("{} {}", entry->second, entry->first));
  }
  return join(pieces, ", ");
}

// Accounts for every sample of a compiler, so that a short table is not taken for the whole cost.
void add_coverage_notes(const CauseTotals& causes, Table& table) {
  const auto of = [&causes](SubjectKind kind) { return causes.samples_by_kind[raw(kind)]; };
  table.notes.push_back(fmt::format(
      "% is of the compilers' {} samples: {} parsing, {} instantiating, {} optimizing and "
      "generating.",
      causes.samples(), of(SubjectKind::kFile), of(SubjectKind::kTemplate),
      of(SubjectKind::kFunction) + of(SubjectKind::kPass)));
  if (const int64_t count = of(SubjectKind::kNone); count > 0) {
    table.notes.push_back(fmt::format("{} had no subject: {}.", count, no_subject_reasons(causes)));
  }
}

// The route from the last of the project's own files, as that is the line which the user can edit.
std::string route_text(const std::vector<FileLine>& route, size_t includes) {
  if (route.empty()) {
    return "";
  }
  size_t first = route.size() - 1;
  while (first > 0 && route[first].first->role == FileRole::kLibraryHeader) {
    --first;
  }
  std::string text = short_place(route[first]);
  if (const size_t rest = route.size() - 1 - first; rest > 0) {
    text +=
        fmt::format(" > {}{}", rest > 1 ? "... > " : "", short_file_name(route.back().first->text));
  }
  return includes > 1 ? fmt::format("{} (1 of {} places)", text, includes) : text;
}

Fields header_fields(const CauseTotals& causes, const Name& name, const HeaderTotal& header) {
  std::vector<std::string> includers;
  std::vector<std::string> includes;
  for (const auto* entry : ranked(header.includes, &IncludeTotal::samples, kListedIncluders)) {
    const auto& [place, total] = *entry;
    const std::string file = json_string(place.first->text);
    if (std::ranges::count(includers, file) == 0) {
      includers.push_back(file);
    }
    includes.push_back(fmt::format(R"({{"file": {}, "line": {}, "samples": {}, "steps": {}}})",
                                   file, json_of(line_or_unknown(place.second)), total.samples,
                                   total.steps));
  }
  const std::vector<FileLine> route = costliest_route(causes, name);
  std::vector<std::string> chain;
  chain.reserve(route.size());
  for (const auto& [file, line] : route) {
    chain.push_back(json_string(file->text));
  }
  const HeaderReaders readers = header.readers.value_or(
      HeaderReaders{header.steps.runs(), to_seconds(Nanos(header.rebuild_cpu_ns))});
  const auto array = [](const auto& items) { return Verbatim{"[" + join(items, ", ") + "]"}; };
  return {{{"header"}, std::string(text_of(name))},
          {{"cpu_seconds", "CPU"}, causes.seconds(header.total.parsing)},
          {{"cpu_percent", "%"}, share_of_compilers(header.total.parsing, causes)},
          {{"self_cpu_seconds", "SELF"}, causes.seconds(header.self.parsing)},
          {{"instantiation_cpu_seconds", "TEMPLATES"}, causes.seconds(header.total.instantiating)},
          {{"samples", "SAMPLES"}, header.total.parsing},
          {{"steps", "STEPS"}, readers.steps},
          {{"rebuild_cpu_seconds", "REBUILD"}, readers.rebuild_cpu_seconds},
          {{"readers_exact"}, header.readers.has_value()},
          {{"included_by"}, array(includers)},
          {{"includes"}, array(includes)},
          {{"include_chain"}, array(chain)},
          {{"", "HEADER"}, std::string(text_of(name))},
          {{"", "INCLUDED BY"}, route_text(route, header.includes.size())}};
}

}  // namespace

Error no_causes_error(bool has_subjects_table) {
  if (!has_subjects_table) {
    return {"causes were not measured: this was recorded by an older phaseprof",
            "record the build again"};
  }
  return {
      "causes were not measured: no compiler was sampled here, or causes were turned off",
      "record a build that runs gcc, clang or rustc, without --no-causes, or loosen the filter"};
}

void require_causes(const CauseTotals& causes) {
  if (causes.samples() == 0) {
    throw no_causes_error(causes.measured_windows > 0);
  }
  if (causes.samples_with_subject() == 0) {
    throw Error("causes are unknown: no sample of a compiler had a subject (" +
                    no_subject_reasons(causes) + ")",
                "see the warnings in the summary");
  }
}

std::vector<std::string> cause_warnings(const CauseTotals& causes) {
  std::vector<std::string> warnings;
  if (causes.unmeasured_windows > 0) {
    warnings.push_back(fmt::format(
        "warning: {} of {} windows are from an older phaseprof, which did not measure causes",
        causes.unmeasured_windows, causes.unmeasured_windows + causes.measured_windows));
  }
  if (causes.dropped_up_to > 0) {
    warnings.push_back(fmt::format(
        "warning: to save memory, rows with up to {} samples were dropped along the way, so small "
        "rows are too low; choose a shorter time, or raise --max-memory",
        causes.dropped_up_to));
  }
  return warnings;
}

Table headers_view(const CauseTotals& causes, size_t limit) {
  const auto entries = ranked(causes.headers, &HeaderTotal::parsing, limit);
  Table table = tabulate_entries(entries, std::bind_front(header_fields, std::cref(causes)));
  const auto inexact =
      std::ranges::count_if(entries, [](const auto* entry) { return !entry->second.readers; });
  table.notes = {
      "CPU is the parsing of a header and all that it includes; TEMPLATES is what their code "
      "instantiates.",
      "STEPS read the header. REBUILD is the CPU of all that would run again if it changed."};
  if (inexact > 0) {
    table.notes.push_back(fmt::format(
        "In {} rows those two are lower bounds, from the steps that were sampled in the header.",
        inexact == std::ssize(entries) ? "all" : std::to_string(inexact)));
  }
  add_coverage_notes(causes, table);
  return table;
}

Table templates_view(const CauseTotals& causes, size_t limit) {
  const auto fields_of = [&causes](const Name& name, const TemplateTotal& total) {
    return Fields{{{"template"}, std::string(text_of(name))},
                  {{"header"}, text_or_unknown(text_of(total.declared.first))},
                  {{"line"}, line_or_unknown(total.declared.second)},
                  {{"cpu_seconds", "CPU"}, causes.seconds(total.samples)},
                  {{"cpu_percent", "%"}, share_of_compilers(total.samples, causes)},
                  {{"self_cpu_seconds", "SELF"}, causes.seconds(total.self_samples)},
                  {{"samples", "SAMPLES"}, total.samples},
                  {{"steps", "STEPS"}, total.steps},
                  {{"", "TEMPLATE"}, shorten(text_of(name), kNameCharacters)},
                  {{"", "DECLARED IN"}, text_or_unknown(short_place(total.declared))}};
  };
  Table table =
      tabulate_entries(ranked(causes.templates, &TemplateTotal::samples, limit), fields_of);
  table.notes = {"CPU includes the templates that one needs. STEPS is a lower bound."};
  add_coverage_notes(causes, table);
  return table;
}

Table compiled_view(const CauseTotals& causes, size_t limit) {
  const auto fields_of = [&causes](const std::pair<Name, Name>& key, const CompiledTotal& total) {
    const auto& [name, source] = key;
    const PassSamples* pass = total.costliest_pass();
    return Fields{
        {{"function"}, std::string(text_of(name))},
        {{"source"}, text_or_unknown(text_of(source))},
        {{"line"}, line_or_unknown(total.line)},
        {{"cpu_seconds", "CPU"}, causes.seconds(total.samples)},
        {{"cpu_percent", "%"}, share_of_compilers(total.samples, causes)},
        {{"samples", "SAMPLES"}, total.samples},
        {{"steps", "STEPS"}, total.steps},
        {{"costliest_pass", "COSTLIEST PASS"}, pass != nullptr ? Cell(pass->pass->text) : Cell()},
        {{"costliest_pass_cpu_seconds", "IN IT"},
         pass != nullptr ? Cell(causes.seconds(pass->samples)) : Cell()},
        {{"", "FUNCTION"}, shorten(text_of(name), kNameCharacters)},
        {{"", "SOURCE"}, text_or_unknown(short_place({source, total.line}))}};
  };
  Table table =
      tabulate_entries(ranked(causes.functions, &CompiledTotal::samples, limit), fields_of);
  table.notes = {"CPU includes the code that was inlined into a function. STEPS is a lower bound."};
  add_coverage_notes(causes, table);
  return table;
}

Table passes_view(const CauseTotals& causes, size_t limit) {
  const auto fields_of = [&causes](const std::tuple<Name, Name, Name>& key,
                                   const PassTotal& total) {
    const auto& [tool, pass, category] = key;
    return Fields{{{"tool", "TOOL"}, std::string(text_of(tool))},
                  {{"pass", "PASS"}, std::string(text_of(pass))},
                  {{"category", "CATEGORY"}, text_or_unknown(text_of(category))},
                  {{"cpu_seconds", "CPU"}, causes.seconds(total.samples)},
                  {{"cpu_percent", "%"}, share_of_compilers(total.samples, causes)},
                  {{"samples", "SAMPLES"}, total.samples},
                  {{"steps", "STEPS"}, total.steps}};
  };
  Table table = tabulate_entries(ranked(causes.passes, &PassTotal::samples, limit), fields_of);
  add_coverage_notes(causes, table);
  return table;
}

}  // namespace phaseprof
