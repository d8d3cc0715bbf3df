// The tables of schema.sql, as SQLite understands them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace phaseprof {

struct TableSchema {
  std::string name;
  std::string create_sql;
  std::vector<std::string> columns;  // In the order of the row type's fields().
  std::vector<bool> may_be_null;     // One for each column.
};

// `table` must be the kTable of a row type.
const TableSchema& schema_of(std::string_view table);

}  // namespace phaseprof
