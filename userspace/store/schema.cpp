#include "store/schema.h"

#include <array>
#include <map>

#include "store/columns.h"
#include "store/database.h"

namespace phaseprof {
namespace {

constexpr std::array<std::pair<const char*, const char*>, 1> kSchemaFile = {{
#include "schema.inc"
}};

std::map<std::string, TableSchema, std::less<>> parse_schema() {
  Database database = Database::in_memory();
  database.execute(kSchemaFile[0].second);
  const Statement statement = database.prepare(
      "SELECT t.name, t.sql, c.name, c.\"notnull\" OR c.pk "
      "FROM sqlite_schema t, pragma_table_info(t.name) c ORDER BY c.cid");
  std::map<std::string, TableSchema, std::less<>> tables;
  while (database.step(statement)) {
    const auto text_at = [&](int at) { return std::string(column::bytes_in(statement.get(), at)); };
    TableSchema& table = tables[text_at(0)];
    table.name = text_at(0);
    table.create_sql = text_at(1);
    table.columns.push_back(text_at(2));
    table.may_be_null.push_back(sqlite3_column_int(statement.get(), 3) == 0);
  }
  return tables;
}

}  // namespace

const TableSchema& schema_of(std::string_view table) {
  static const auto tables = parse_schema();
  return tables.at(std::string(table));
}

}  // namespace phaseprof
