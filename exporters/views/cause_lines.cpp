#include "exporters/views/cause_lines.h"

#include <fmt/format.h>

#include "base/text.h"
#include "exporters/encoding/units.h"
#include "exporters/views/advice_view.h"

namespace phaseprof {
namespace {

constexpr size_t kCauseCharacters = 56;

std::string activity_text(const TopCause& cause) {
  if (cause.kind == SubjectKind::kFile) {
    return "parsing " + shorten(short_file_name(cause.name), kCauseCharacters);
  }
  return (cause.kind == SubjectKind::kTemplate ? "instantiating " : "compiling ") +
         shorten(cause.name, kCauseCharacters);
}

}  // namespace

void add_cause_lines(const Summary& summary, size_t max_lines, SummaryLines& lines) {
  const bool shows_advice = summary.advice && max_lines > 0;
  const size_t count = std::min(summary.causes.size(), max_lines - (shows_advice ? 1 : 0));
  for (size_t at = 0; at < count; ++at) {
    const TopCause& cause = summary.causes[at];
    const bool needs_source = !cause.source.empty() &&
                              std::ranges::count(summary.causes, cause.name, &TopCause::name) > 1;
    lines.push_back(
        {SummaryLine::Section::kCause, at == 0 ? "Causes" : "",
         fmt::format(
             "{} {}{}{}", seconds_text(cause.cpu_seconds), activity_text(cause),
             needs_source ? " of " + shorten(base_name(cause.source), kCauseCharacters) : "",
             cause.steps > 1 ? fmt::format(", in {} steps", cause.steps) : "")});
  }
  if (shows_advice) {
    lines.push_back(
        {SummaryLine::Section::kCause, "Advice",
         fmt::format("{}: saves {}", shorten(summary.advice->action, 2 * kCauseCharacters),
                     saving_text(*summary.advice))});
  }
}

}  // namespace phaseprof
