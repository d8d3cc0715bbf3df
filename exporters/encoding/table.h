// A table of typed values, which can be written as text, JSON, CSV or Markdown.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/sink.h"

namespace phaseprof {

enum class TableFormat : uint8_t { kText, kJson, kCsv, kMarkdown };

// A cell that is written unchanged: it is not quoted in JSON, and not shortened in text.
struct Verbatim {
  std::string text;
};

// std::monostate stands for a value that was not measured.
using Cell = std::variant<std::monostate, bool, int64_t, double, std::string, Verbatim>;

// The suffix of `key` gives the column's unit: `_seconds`, `_bytes` or `_percent`.
struct Column {
  // The name in JSON and CSV. If it is empty, those formats leave the column out.
  std::string_view key;
  // The name in text and Markdown. If it is empty, those formats leave the column out.
  std::string_view heading;
  bool is_figure = false;  // Right-aligns the column even though its cells are strings.
};

struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
  std::vector<std::string> notes;  // Printed below the table in text and Markdown.
};

using Fields = std::vector<std::pair<Column, Cell>>;

// Makes a table with a row for each item. `fields_of` must return the same columns in the same
// order for every item, including a default-constructed one.
template <typename Item, typename FieldsOf>
Table tabulate(const std::vector<Item>& items, const FieldsOf& fields_of) {
  Table table;
  for (const auto& [column, cell] : fields_of(Item())) {
    table.columns.push_back(column);
  }
  for (const Item& item : items) {
    std::vector<Cell>& row = table.rows.emplace_back();
    row.reserve(table.columns.size());
    for (auto& [column, cell] : fields_of(item)) {
      row.push_back(std::move(cell));
    }
  }
  return table;
}

template <typename Value>
Cell cell_of(const std::optional<Value>& value) {
  using Stored = std::conditional_t<std::is_integral_v<Value>, int64_t, Value>;
  return value ? Cell(static_cast<Stored>(*value)) : Cell();
}

template <typename Number>
Cell seconds_of(const std::optional<Number>& nanoseconds) {
  return nanoseconds ? Cell(static_cast<double>(*nanoseconds) / 1e9) : Cell();
}

inline Cell text_or_unknown(std::string_view text) {
  return text.empty() ? Cell() : Cell(std::string(text));
}

std::string json_of(const Cell& cell);
void write_table(const Table& table, TableFormat format, Sink& out);

}  // namespace phaseprof
