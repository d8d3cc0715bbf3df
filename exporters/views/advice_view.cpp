#include "exporters/views/advice_view.h"

#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "exporters/encoding/json_writer.h"

namespace phaseprof {
namespace {

Fields advice_fields(const Advice& advice) {
  std::vector<std::string> headers;
  std::ranges::transform(advice.headers, std::back_inserter(headers), json_string);
  return {{{"kind"}, advice.kind},
          {{"subject"}, advice.subject},
          {{"action"}, advice.action},
          {{"saves_cpu_seconds"}, advice.saves_cpu_seconds},
          {{"saves_wall_seconds"}, cell_of(advice.saves_wall_seconds)},
          {{"conditional"}, advice.is_conditional},
          {{"why"}, advice.why},
          {{"how"}, advice.how},
          {{"samples"}, advice.is_replayed ? Cell() : Cell(advice.samples)},
          {{"steps"}, advice.is_replayed && advice.steps == 0 ? Cell() : Cell(advice.steps)},
          {{"step_glob"}, text_or_unknown(advice.step_glob)},
          {{"headers"}, headers.empty() ? Cell() : Verbatim{"[" + join(headers, ", ") + "]"}}};
}

void write_paragraph(std::string_view heading, std::string_view text, Sink& out) {
  constexpr size_t kLineCharacters = 100;
  const std::string indent = fmt::format("   {:<6}", heading);
  std::string line = indent;
  for (const std::string_view word : split(text, ' ')) {
    if (line.size() > indent.size() &&
        count_characters(line) + 1 + count_characters(word) > kLineCharacters) {
      out << std::exchange(line, std::string(indent.size(), ' ')) << "\n";
    }
    line.append(" ").append(word);
  }
  out << line << "\n";
}

std::string savings_sentence(const Advice& advice) {
  const double wall_seconds = advice.saves_wall_seconds.value_or(0);
  if (advice.is_replayed) {
    return fmt::format("{} {:.1f} s of wall time, judging by a replay of the build.",
                       advice.is_conditional ? "perhaps" : "about", std::abs(wall_seconds));
  }
  return fmt::format(
      "{}{}, judging by {} samples.", saving_text(advice),
      wall_seconds > 0 ? fmt::format(" and {:.1f} s of wall time", wall_seconds) : "",
      advice.samples);
}

void write_advice_text(const std::vector<Advice>& all, Sink& out) {
  int number = 0;
  for (const Advice& advice : all) {
    std::string action = advice.action;
    action.front() = static_cast<char>(std::toupper(action.front()));
    out << fmt::format("{}. {}\n", ++number, action);
    write_paragraph(advice.is_replayed && advice.saves_wall_seconds < 0 ? "Costs" : "Saves",
                    savings_sentence(advice), out);
    write_paragraph("Why", advice.why, out);
    write_paragraph("How", advice.how, out);
    out << "\n";
  }
  if (all.size() > 1) {
    out << "The savings overlap, so they do not add up. Make one change, and record again.\n";
  }
}

}  // namespace

std::string saving_text(const Advice& advice) {
  return fmt::format("{} {:.1f} s of CPU", advice.is_conditional ? "perhaps" : "about",
                     advice.saves_cpu_seconds);
}

Table advice_view(const std::vector<Advice>& advice) {
  return tabulate(advice, advice_fields);
}

void write_advice(const std::vector<Advice>& advice, TableFormat format, size_t limit, Sink& out) {
  const std::vector<Advice> first(advice.begin(), advice.begin() + std::min(limit, advice.size()));
  if (format != TableFormat::kText) {
    write_table(advice_view(first), format, out);
  } else if (advice.empty()) {
    out << "There is no advice: no change that phaseprof knows would save more than the noise.\n";
  } else {
    write_advice_text(first, out);
  }
}

}  // namespace phaseprof
