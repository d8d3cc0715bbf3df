#include "store/writer.h"

#include <fmt/format.h>

#include <span>

#include "model/row_edits.h"
#include "store/columns.h"
#include "store/schema.h"

namespace phaseprof {
namespace {

// Starting a statement costs more than a short row does.
constexpr size_t kRowsAtOnce = 16;

template <typename Row>
Statement prepare_insert(Database& database, const std::vector<Row>& /*table*/, size_t count) {
  const std::vector<std::string> blanks(std::tuple_size_v<decltype(Row().fields())>, "?");
  const std::vector<std::string> rows(count, "(" + join(blanks, ",") + ")");
  return database.prepare(fmt::format("INSERT INTO {} VALUES {}", Row::kTable, join(rows, ",")));
}

template <typename Row>
void insert(Database& database, const Statement& statement, std::span<Row> rows) {
  int index = 0;
  for (Row& row : rows) {
    std::apply([&](const auto&... field) { (column::put(statement.get(), ++index, field), ...); },
               row.fields());
  }
  database.step(statement);
  sqlite3_reset(statement.get());
}

// Every table takes at least one page, so small pages make small files. Large ones are quicker.
int page_bytes_for(Rows* whole) {
  constexpr size_t kSmallRecordingBytes = size_t{256} << 10;
  if (whole == nullptr) {
    return 16384;
  }
  return bytes_of(*whole) < kSmallRecordingBytes ? 512 : 4096;
}

// A view with the table's columns and no rows, so that users' queries still work.
std::string empty_view_sql(const TableSchema& table) {
  return fmt::format("CREATE VIEW {} AS SELECT 0 {}{}", table.name, join(table.columns, ",0 "),
                     kEmptyViewEnding);
}

}  // namespace

RecordingWriter::RecordingWriter(int descriptor, const std::string& name)
    : RecordingWriter(descriptor, name, nullptr) {}

RecordingWriter::RecordingWriter(int descriptor, const std::string& name, Rows* whole)
    : database_(descriptor, name, Database::Mode::kWrite),
      format_(whole != nullptr ? Format::kEmptyTablesAreViews : Format::kAllTables),
      inserts_(std::tuple_size_v<decltype(whole->tables())>) {
  // The file has no name yet, so a crash leaves nothing to roll back.
  database_.execute(fmt::format("PRAGMA journal_mode = OFF; PRAGMA page_size = {}; BEGIN",
                                page_bytes_for(whole)));
  const auto create = [&]<typename Row>(const std::vector<Row>& rows) {
    if (whole != nullptr && rows.empty() &&
        std::ranges::count(whole->unmeasured_tables, Row::kTable) != 0 &&
        std::ranges::count(kRequiredTables, Row::kTable) == 0) {
      return;
    }
    const TableSchema& table = schema_of(Row::kTable);
    database_.execute(whole != nullptr && rows.empty() ? empty_view_sql(table) : table.create_sql);
  };
  Rows none;
  std::apply([&create](const auto&... table) { (create(table), ...); },
             (whole != nullptr ? *whole : none).tables());
  // A disk that is already full is found out now, before the work that was to be recorded.
  database_.execute("COMMIT; BEGIN");
}

void RecordingWriter::write_compact(int descriptor, const std::string& name, Rows& rows) {
  RecordingWriter writer(descriptor, name, &rows);
  writer.write(rows);
  writer.finish();
}

void RecordingWriter::write(Rows& rows) {
  const auto write_table = [this](Inserts& inserts, auto& table) {
    for (std::span rest(table); !rest.empty();) {
      const size_t count = rest.size() >= kRowsAtOnce ? kRowsAtOnce : 1;
      Statement& statement = count == 1 ? inserts.one : inserts.many;
      if (!statement) {
        statement = prepare_insert(database_, table, count);
      }
      insert(database_, statement, rest.first(count));
      rest = rest.subspan(count);
    }
  };
  auto inserts = inserts_.begin();
  std::apply([&](auto&... table) { (write_table(*inserts++, table), ...); }, rows.tables());
}

void RecordingWriter::finish() {
  database_.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                                kApplicationId, raw(format_)));
}

}  // namespace phaseprof
