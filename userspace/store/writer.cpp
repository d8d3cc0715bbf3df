#include "store/writer.h"

#include <fmt/format.h>

#include <span>

#include "store/columns.h"
#include "store/format.h"

namespace phaseprof {
namespace {

constexpr std::array<std::pair<const char*, const char*>, 1> kSchema = {{
#include "schema.inc"
}};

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

}  // namespace

RecordingWriter::RecordingWriter(int descriptor, const std::string& name)
    : database_(descriptor, name, Database::Mode::kWrite) {
  // The file has no name yet, so a crash leaves nothing to roll back.
  database_.execute("PRAGMA journal_mode = OFF; PRAGMA page_size = 16384; BEGIN");
  database_.execute(kSchema[0].second);
  // A disk that is already full is found out now, before the work that was to be recorded.
  database_.execute("COMMIT; BEGIN");
  Rows none;
  std::apply(
      [this](auto&... table) {
        (inserts_.push_back(
             {prepare_insert(database_, table, 1), Statement(nullptr, sqlite3_finalize)}),
         ...);
      },
      none.tables());
}

void RecordingWriter::write(Rows& rows) {
  const auto write_table = [this](Inserts& inserts, auto& table) {
    std::span rest(table);
    if (rest.size() >= kRowsAtOnce && !inserts.many) {
      inserts.many = prepare_insert(database_, table, kRowsAtOnce);
    }
    while (!rest.empty()) {
      const size_t count = rest.size() >= kRowsAtOnce ? kRowsAtOnce : 1;
      insert(database_, count == 1 ? inserts.one : inserts.many, rest.first(count));
      rest = rest.subspan(count);
    }
  };
  auto inserts = inserts_.begin();
  std::apply([&](auto&... table) { (write_table(*inserts++, table), ...); }, rows.tables());
}

void RecordingWriter::finish() {
  database_.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                                kApplicationId, kFormatVersion));
}

}  // namespace phaseprof
