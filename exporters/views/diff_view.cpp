#include "exporters/views/diff_view.h"

#include <fmt/format.h>

#include "analysis/causes/cause_totals.h"
#include "base/text.h"
#include "exporters/encoding/json_writer.h"
#include "exporters/encoding/units.h"

namespace phaseprof {
namespace {

constexpr std::array<std::string_view, 4> kTrendKeys = {"under_floor", "within_noise", "grew",
                                                        "shrank"};
constexpr std::array<std::string_view, 4> kTrendTexts = {"under the floor", "within the noise",
                                                         "grew", "shrank"};

std::string percent_text(const Change& change) {
  return change.percent() ? fmt::format("{:+.1f}%", *change.percent()) : "new";
}

Fields change_fields(const Change& change, std::string_view heading, bool is_memory) {
  const auto text = is_memory ? bytes_text : seconds_text;
  return {{{"name"}, change.name},
          {{"unit"}, is_memory ? "bytes" : "seconds"},
          {{"base"}, change.base},
          {{"new"}, change.now},
          {{"change_percent"}, cell_of(change.percent())},
          {{"noise_percent"}, 100 * change.noise},
          {{"trend"}, std::string(kTrendKeys.at(raw(change.trend)))},
          {{"", heading}, change.name},
          {{"", "BASE", true}, text(change.base)},
          {{"", "NEW", true}, text(change.now)},
          {{"", "CHANGE", true}, percent_text(change)},
          {{"", "NOISE", true}, fmt::format("{:.0f}%", 100 * change.noise)},
          {{"", "VERDICT"}, std::string(kTrendTexts.at(raw(change.trend)))}};
}

Fields step_change_fields(const StepChange& step) {
  const auto marked = [](const Change& change) {
    return change.trend >= Trend::kGrew ? percent_text(change) : "~";
  };
  return {{{"name"}, step.cpu.name},
          {{"base_cpu_seconds", "BASE CPU"}, step.cpu.base},
          {{"new_cpu_seconds", "NEW CPU"}, step.cpu.now},
          {{"cpu_change_percent"}, cell_of(step.cpu.percent())},
          {{"cpu_noise_percent"}, 100 * step.cpu.noise},
          {{"cpu_trend"}, std::string(kTrendKeys.at(raw(step.cpu.trend)))},
          {{"", "CHANGE", true}, marked(step.cpu)},
          {{"category", "MOSTLY IN"}, std::string(step.category)},
          {{"base_peak_rss_bytes", "BASE RSS"}, static_cast<int64_t>(step.memory.base)},
          {{"new_peak_rss_bytes", "NEW RSS"}, static_cast<int64_t>(step.memory.now)},
          {{"memory_change_percent"}, cell_of(step.memory.percent())},
          {{"memory_trend"}, std::string(kTrendKeys.at(raw(step.memory.trend)))},
          {{"", "CHANGE", true}, marked(step.memory)},
          {{"", "STEP"}, step.cpu.name}};
}

enum class Sides : uint8_t { kBoth, kBaseOnly, kNewOnly };

// A table has no column for a side that the rows are not on.
Table list_of(const std::vector<Change>& changes, std::string_view heading,
              Sides sides = Sides::kBoth) {
  return tabulate(changes, [heading, sides](const Change& change) {
    return Fields{{{"name"}, change.name},
                  {{"base_cpu_seconds", sides == Sides::kNewOnly ? "" : "BASE CPU"}, change.base},
                  {{"new_cpu_seconds", sides == Sides::kBaseOnly ? "" : "NEW CPU"}, change.now},
                  {{"", heading}, change.name}};
  });
}

// Such as "<nlohmann/json.hpp> is now read by 41 steps, not 3, mostly through common.h:5".
std::string cause_sentence(const CauseChange& cause) {
  const bool is_header = cause.kind == SubjectKind::kFile;
  const bool is_template = cause.kind == SubjectKind::kTemplate;
  const bool grew = cause.new_seconds > cause.base_seconds;
  const std::string name = is_header ? short_file_name(cause.name) : shorten(cause.name, 60);
  if (!cause.changed_steps) {
    return fmt::format("{} takes {} to {}", name, grew ? "longer" : "less time",
                       is_header     ? "parse"
                       : is_template ? "instantiate"
                                     : "compile");
  }
  std::string sentence =
      fmt::format("{} is now {} by {} step{}, not {}", name,
                  is_header     ? "read"
                  : is_template ? "instantiated"
                                : "compiled",
                  cause.new_steps, cause.new_steps == 1 ? "" : "s", cause.base_steps);
  if (grew && !cause.includer.empty()) {
    sentence += ", chiefly through " + short_file_name(cause.includer) +
                (cause.line > 0 ? fmt::format(":{}", cause.line) : "");
  }
  return sentence;
}

Fields cause_change_fields(const CauseChange& cause) {
  const double growth = cause.new_seconds - cause.base_seconds;
  return {{{"kind"}, cause_kind_name(cause.kind)},
          {{"name"}, cause.name},
          {{"base_cpu_seconds", "BASE CPU"}, cause.base_seconds},
          {{"new_cpu_seconds", "NEW CPU"}, cause.new_seconds},
          {{"", "CHANGE", true}, (growth < 0 ? "-" : "+") + seconds_text(std::abs(growth))},
          {{"base_steps"}, cause.base_steps},
          {{"new_steps"}, cause.new_steps},
          {{"included_by"}, text_or_unknown(cause.includer)},
          {{"explanation", "CAUSE"}, cause_sentence(cause)}};
}

Fields phase_change_fields(const PhaseChange& phase) {
  Fields fields = change_fields(phase.cpu, "PHASE", false);
  fields.insert(fields.begin(), {{"tool", "TOOL"}, phase.tool});
  return fields;
}

Fields toolchain_fields(const ToolchainChange& change) {
  return {{{"tool", "TOOL"}, change.tool},
          {{"base", "BASE"}, text_or_unknown(change.base)},
          {{"new", "NEW"}, text_or_unknown(change.now)}};
}

}  // namespace

std::vector<DiffSection> diff_sections(const Comparison& all, const std::vector<Change>& failures) {
  return {
      {"totals", "Totals",
       tabulate(std::vector{all.wall, all.cpu, all.memory},
                [&all](const Change& each) {
                  return change_fields(each, "TOTAL", each.name == all.memory.name);
                })},
      {"toolchains", "The toolchain changed", tabulate(all.toolchains, toolchain_fields)},
      {"causes", "Causes", tabulate(all.causes, cause_change_fields)},
      {"categories", "CPU by category",
       tabulate(all.categories,
                [](const Change& each) { return change_fields(each, "CATEGORY", false); })},
      {"phases", "Phases that changed", tabulate(all.phases, phase_change_fields)},
      {"changed_steps", "Steps that changed (~ is within the noise or under the floor)",
       tabulate(all.steps, step_change_fields)},
      {"added_steps", "Added steps", list_of(all.added, "STEP", Sides::kNewOnly)},
      {"removed_steps", "Removed steps", list_of(all.removed, "STEP", Sides::kBaseOnly)},
      {"cached_steps", "Cached steps, which the CPU totals leave out", list_of(all.cached, "STEP")},
      {"functions", "Functions that grew", list_of(all.functions, "FUNCTION")},
      {"failures", "Over the limit", tabulate(failures, [](const Change& each) {
         return Fields{{{"name"}, each.name},
                       {{"change_percent"}, cell_of(each.percent())},
                       {{"", "CHANGE", true}, percent_text(each)},
                       {{"", "WHAT"}, each.name}};
       })}};
}

std::string diff_headline(const Comparison& all) {
  const auto matched = all.matched_steps - std::ssize(all.cached);
  const std::string steps =
      all.steps.empty() ? fmt::format(" All {} compared steps are within the noise.", matched)
                        : fmt::format(" {} of {} compared steps changed by more than the noise.",
                                      all.steps.size(), matched);
  const std::string sides =
      all.base_runs == 1 && all.new_runs == 1
          ? "One recording on each side."
          : fmt::format("Medians of {} base and {} new recordings.", all.base_runs, all.new_runs);
  return fmt::format("{}{}\n", sides, matched > 0 ? steps : "");
}

void write_diff(const Comparison& comparison, const std::vector<Change>& failures,
                TableFormat format, size_t limit, Sink& out) {
  std::vector<DiffSection> sections = diff_sections(comparison, failures);
  if (format == TableFormat::kJson) {
    out << fmt::format(R"({{"base_recordings": {}, "new_recordings": {}, "matched_steps": {})",
                       comparison.base_runs, comparison.new_runs, comparison.matched_steps);
    for (const DiffSection& section : sections) {
      write_table(section.table, format, out << ", \"" << section.key << "\": ");
    }
    std::vector<std::string> notes;
    std::ranges::transform(comparison.notes, std::back_inserter(notes), json_string);
    out << R"(, "notes": [)" << join(notes, ", ") << "]}\n";
    return;
  }
  out << diff_headline(comparison);
  for (const std::string& note : comparison.notes) {
    out << note << "\n";
  }
  for (auto& [key, title, table] : sections) {
    if (table.rows.size() > limit && key != "totals" && key != "categories") {
      table.notes.push_back(fmt::format("and {} more", table.rows.size() - limit));
      table.rows.resize(limit);
    }
    if (!table.rows.empty()) {
      out << (format == TableFormat::kMarkdown ? "\n### " + title + "\n\n" : "\n" + title + "\n");
      write_table(table, format, out);
    }
  }
}

}  // namespace phaseprof
