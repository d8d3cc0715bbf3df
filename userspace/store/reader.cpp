#include "store/reader.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <array>
#include <cstring>

#include "base/fd.h"
#include "store/columns.h"
#include "store/format.h"
#include "store/schema.h"

namespace phaseprof {
namespace {

constexpr std::string_view kSqliteMagic = "SQLite format 3";
constexpr size_t kUserVersionWord = 15;
constexpr size_t kApplicationIdWord = 17;

// Checks the SQLite header directly, so that a recording of a newer format is reported as that,
// even if SQLite cannot read the rest.
int checked(int descriptor, const std::string& name) {
  std::array<uint32_t, 25> header{};
  read_at(descriptor, 0, {reinterpret_cast<uint8_t*>(header.data()), sizeof(header)});
  if (std::memcmp(header.data(), kSqliteMagic.data(), kSqliteMagic.size()) != 0 ||
      ntohl(header[kApplicationIdWord]) != kApplicationId) {
    throw Error(fmt::format("'{}' is not a phaseprof recording", printable(name)),
                "give the file that phaseprof record wrote, phaseprof.db by default");
  }
  if (const uint32_t version = ntohl(header[kUserVersionWord]); version > raw(kNewestFormat)) {
    throw Error(fmt::format("'{}' is from a newer phaseprof: its format is {}, and this one reads "
                            "up to {}",
                            printable(name), version, raw(kNewestFormat)),
                "upgrade phaseprof");
  }
  return descriptor;
}

// For each column of the schema, its position in the file's table, or -1 if the file lacks it.
std::vector<int> find_columns(Database& database, const TableSchema& table,
                              const Statement& select_all) {
  std::vector<int> positions(table.columns.size(), -1);
  for (size_t field = 0; field < positions.size(); ++field) {
    for (int at = 0; at < sqlite3_column_count(select_all.get()); ++at) {
      if (table.columns[field] == sqlite3_column_name(select_all.get(), at)) {
        positions[field] = at;
      }
    }
    if (positions[field] < 0 && !table.may_be_null[field]) {
      throw database.damage(
          fmt::format("the table {} lacks the column {}", table.name, table.columns[field]));
    }
  }
  return positions;
}

template <typename Row, typename Visit>
void for_each_row(Database& database, const Visit& visit) {
  const TableSchema& table = schema_of(Row::kTable);
  const Statement statement = database.prepare("SELECT * FROM " + table.name);
  const std::vector<int> positions = find_columns(database, table, statement);
  while (database.step(statement)) {
    Row row;
    size_t next = 0;
    const auto take = [&](auto& field) {
      const int position = positions[next++];
      return position < 0 || column::take(statement.get(), position, field);
    };
    if (!std::apply([&take](auto&... field) { return (take(field) && ...); }, row.fields())) {
      throw database.damage(
          fmt::format("{}.{} has a bad value", table.name, table.columns[next - 1]));
    }
    visit(std::move(row));
  }
}

}  // namespace

RecordingReader::RecordingReader(int descriptor, const std::string& name)
    : database_(checked(descriptor, name), name, Database::Mode::kRead) {
  const Statement statement = database_.prepare(
      "SELECT name, type, sql FROM sqlite_schema WHERE type IN ('table', 'view')");
  while (database_.step(statement)) {
    const auto text_at = [&](int at) { return column::bytes_in(statement.get(), at); };
    // No view is ever run. One that is not an empty table fails when it is selected from.
    is_empty_.emplace(text_at(0), text_at(1) == "view" && text_at(2).ends_with(kEmptyViewEnding));
  }
  for (const std::string_view table : kRequiredTables) {
    if (!is_empty_.contains(table)) {
      throw damage(fmt::format("the table {} is missing", table));
    }
  }
}

bool RecordingReader::may_have_rows(std::string_view table) const {
  const auto found = is_empty_.find(table);
  return found != is_empty_.end() && !found->second;
}

Rows RecordingReader::read_tables(const std::function<bool(std::string_view)>& is_wanted) {
  Rows rows;
  const auto read = [&]<typename Row>(std::vector<Row>& table) {
    if (!is_empty_.contains(Row::kTable)) {
      rows.unmeasured_tables.push_back(Row::kTable);
    } else if (Row::kTable != SampleRow::kTable && may_have_rows(Row::kTable) &&
               is_wanted(Row::kTable)) {
      for_each_row<Row>(database_, [&table](Row row) { table.push_back(std::move(row)); });
    }
  };
  std::apply([&read](auto&... table) { (read(table), ...); }, rows.tables());
  return rows;
}

void RecordingReader::for_each_sample(const std::function<void(const SampleRow&)>& visit) {
  if (may_have_rows(SampleRow::kTable)) {
    for_each_row<SampleRow>(database_, visit);
  }
}

void RecordingReader::for_each_sampled_stack(const std::function<void(StackId)>& visit) {
  if (!may_have_rows(SampleRow::kTable)) {
    return;
  }
  const Statement statement = database_.prepare("SELECT stack_id FROM samples");
  while (database_.step(statement)) {
    visit(static_cast<StackId>(sqlite3_column_int64(statement.get(), 0)));
  }
}

void RecordingReader::for_each_sampled_subject(
    const std::function<void(StackId, ExecId, SubjectId)>& visit) {
  if (!may_have_rows(SampleRow::kTable)) {
    return;
  }
  const Statement statement =
      database_.prepare("SELECT stack_id, exec_id, subject_id FROM samples");
  const auto id_at = [&](int at) {
    return static_cast<uint32_t>(sqlite3_column_int64(statement.get(), at));
  };
  while (database_.step(statement)) {
    visit(StackId{id_at(0)}, ExecId{id_at(1)}, SubjectId{id_at(2)});
  }
}

int64_t RecordingReader::count_rows(std::string_view table) {
  if (!may_have_rows(table)) {
    return 0;
  }
  const Statement statement = database_.prepare(fmt::format("SELECT count(*) FROM {}", table));
  return database_.step(statement) ? sqlite3_column_int64(statement.get(), 0) : 0;
}

std::vector<ExecRow> RecordingReader::read_exec_tools(
    const std::function<bool(ExecId)>& is_wanted) {
  std::vector<ExecRow> execs;
  if (!may_have_rows(ExecRow::kTable)) {
    return execs;
  }
  const Statement statement =
      database_.prepare("SELECT id, process_id, tool, version, path FROM execs");
  while (database_.step(statement)) {
    if (ExecId id{}; column::take(statement.get(), 0, id) && is_wanted(id)) {
      ExecRow& exec = execs.emplace_back(ExecRow{.id = id});
      column::take(statement.get(), 1, exec.process_id);
      column::take(statement.get(), 2, exec.tool);
      column::take(statement.get(), 3, exec.version);
      column::take(statement.get(), 4, exec.path);
    }
  }
  return execs;
}

}  // namespace phaseprof
