#include "exporters/encoding/table.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "exporters/encoding/json_writer.h"
#include "exporters/encoding/units.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxTextCharacters = 120;

template <typename Visit>
std::string render(const Cell& cell, std::string_view unknown, const Visit& visit) {
  return std::visit(
      [&]<typename Value>(const Value& value) -> std::string {
        if constexpr (std::is_same_v<Value, std::monostate>) {
          return std::string(unknown);
        } else if constexpr (std::is_same_v<Value, Verbatim>) {
          return value.text;
        } else {
          return visit(value);
        }
      },
      cell);
}

// A field that starts like a formula gets a leading apostrophe, or a spreadsheet would evaluate it.
std::string csv_of(const Cell& cell) {
  const auto* verbatim = std::get_if<Verbatim>(&cell);
  const auto* text = verbatim != nullptr ? &verbatim->text : std::get_if<std::string>(&cell);
  if (text == nullptr) {
    return render(cell, "", [](const auto& value) { return fmt::format("{}", value); });
  }
  const size_t first = text->find_first_not_of(' ');
  const bool is_formula = first != std::string::npos && text->find_first_of("=+-@") == first;
  const std::string field = (is_formula ? "'" : "") + *text;
  return field.find_first_of("\",;") == std::string::npos
             ? field
             : '"' + absl::StrReplaceAll(field, {{"\"", "\"\""}}) + '"';
}

std::string text_of(const Column& column, const Cell& cell) {
  return render(cell, "-", [&column]<typename Value>(const Value& value) {
    if constexpr (std::is_same_v<Value, std::string>) {
      return shorten(value, kMaxTextCharacters);
    } else if (column.key.ends_with("_seconds")) {
      return seconds_text(static_cast<double>(value));
    } else if (column.key.ends_with("_bytes")) {
      return bytes_text(static_cast<double>(value));
    } else if (column.key.ends_with("_percent")) {
      return fmt::format("{:.1f}", static_cast<double>(value));
    } else {
      return fmt::format("{}", value);
    }
  });
}

// Joins the results of `render_cell` for the columns that have a key.
template <typename Render>
std::string join_keyed(const Table& table, std::string_view separator, const Render& render_cell) {
  std::vector<std::string> pieces;
  for (size_t at = 0; at < table.columns.size(); ++at) {
    if (!table.columns[at].key.empty()) {
      pieces.push_back(render_cell(table.columns[at].key, at));
    }
  }
  return join(pieces, separator);
}

// Streams one row to a line. A table may have a million rows, so see JsonWriter for why this does
// not use nlohmann::json.
void write_json(const Table& table, Sink& out) {
  std::string_view separator;
  out << "[";
  for (const std::vector<Cell>& row : table.rows) {
    out << std::exchange(separator, ",") << "\n  {";
    std::string_view opening = "\"";
    for (size_t at = 0; at < row.size(); ++at) {
      if (!table.columns[at].key.empty()) {
        out << std::exchange(opening, ", \"") << table.columns[at].key
            << "\": " << json_of(row[at]);
      }
    }
    out << "}";
  }
  out << "\n]\n";
}

void write_csv(const Table& table, Sink& out) {
  out << join_keyed(table, ",", [](std::string_view key, size_t) { return std::string(key); })
      << "\n";
  for (const std::vector<Cell>& row : table.rows) {
    out << join_keyed(table, ",", [&row](std::string_view, size_t at) { return csv_of(row[at]); })
        << "\n";
  }
}

bool is_left_aligned(const Column& column, const Cell& cell) {
  return !column.is_figure &&
         (std::holds_alternative<std::string>(cell) || std::holds_alternative<Verbatim>(cell));
}

// Wraps an untrusted name in a Markdown code span, where it cannot become a link, a mention or
// HTML.
std::string code_span(const std::string& text) {
  std::string fence = "`";
  while (text.find(fence) != std::string::npos) {
    fence += '`';
  }
  const std::string_view padding = fence.size() > 1 ? " " : "";
  return fmt::format("{0}{1}{2}{1}{0}", fence, padding, absl::StrReplaceAll(text, {{"|", "\\|"}}));
}

void write_markdown(const Table& table, Sink& out) {
  std::vector<std::string> lines(table.rows.size() + 2, "|");
  for (size_t at = 0; at < table.columns.size(); ++at) {
    const Column& column = table.columns[at];
    if (column.heading.empty()) {
      continue;
    }
    lines[0] += fmt::format(" {} |", column.heading);
    lines[1] += !table.rows.empty() && is_left_aligned(column, table.rows[0][at]) ? "---|" : "--:|";
    for (size_t row = 0; row < table.rows.size(); ++row) {
      const Cell& cell = table.rows[row][at];
      const auto* words = is_left_aligned(column, cell) ? std::get_if<std::string>(&cell) : nullptr;
      lines[row + 2] +=
          fmt::format(" {} |", words != nullptr ? code_span(*words) : text_of(column, cell));
    }
  }
  out << join(lines, "\n") << "\n";
  for (const std::string& note : table.notes) {
    out << "\n" << note << "\n";
  }
}

void write_text(const Table& table, Sink& out) {
  std::vector<std::string> lines(table.rows.size() + 1);
  for (size_t at = 0; at < table.columns.size(); ++at) {
    if (table.columns[at].heading.empty()) {
      continue;
    }
    std::vector<std::string> texts = {std::string(table.columns[at].heading)};
    bool is_text = false;
    for (const std::vector<Cell>& row : table.rows) {
      texts.push_back(text_of(table.columns[at], row[at]));
      is_text = is_text || is_left_aligned(table.columns[at], row[at]);
    }
    const size_t width = count_characters(std::ranges::max(texts, {}, count_characters));
    for (size_t line = 0; line < lines.size(); ++line) {
      const std::string padding(width - count_characters(texts[line]), ' ');
      lines[line] += (is_text ? texts[line] + padding : padding + texts[line]) + "  ";
    }
  }
  for (const std::string_view line : lines) {
    out << line.substr(0, line.find_last_not_of(' ') + 1) << "\n";
  }
  for (const std::string& note : table.notes) {
    out << note << "\n";
  }
}

}  // namespace

std::string json_of(const Cell& cell) {
  return render(cell, "null", []<typename Value>(const Value& value) {
    if constexpr (std::is_same_v<Value, std::string>) {
      return JsonWriter().value(value).take();
    } else {
      return std::isfinite(static_cast<double>(value)) ? fmt::to_string(value) : "null";
    }
  });
}

void write_table(const Table& table, TableFormat format, Sink& out) {
  switch (format) {
    case TableFormat::kText:
      return write_text(table, out);
    case TableFormat::kJson:
      return write_json(table, out);
    case TableFormat::kCsv:
      return write_csv(table, out);
    case TableFormat::kMarkdown:
      return write_markdown(table, out);
  }
}

}  // namespace phaseprof
