// Rows of values, and the ways to write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/sink.h"

namespace phaseprof {

enum class TableFormat : uint8_t { kText, kJson, kCsv, kMarkdown };

// Written as it is: in JSON it is JSON, and in text it is never shortened.
struct Verbatim {
  std::string text;
};

// Empty for what was not measured.
using Cell = std::variant<std::monostate, bool, int64_t, double, std::string, Verbatim>;

// The key says the unit by how it ends: `_seconds`, `_bytes` or `_percent`.
struct Column {
  std::string_view key;      // For JSON and CSV, which leave it out if this is empty.
  std::string_view heading;  // For text, likewise.
  bool is_figure = false;    // Its text is aligned as numbers are.
};

struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
  std::vector<std::string> notes;  // Under the text.
};

using Fields = std::vector<std::pair<Column, Cell>>;

// A row for each item. Given any item, `fields_of` names the same columns in the same order.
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
