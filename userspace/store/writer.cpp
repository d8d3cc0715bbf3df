#include "store/writer.h"

#include <fmt/format.h>

#include "store/columns.h"
#include "store/format.h"

namespace phaseprof {
namespace {

constexpr std::array<std::pair<const char*, const char*>, 1> kSchema = {{
#include "schema.inc"
}};

template <typename Row>
std::string insert_statement(const std::vector<Row>& /*table*/) {
  const std::vector<std::string> blanks(std::tuple_size_v<decltype(Row().fields())>, "?");
  return fmt::format("INSERT INTO {} VALUES ({})", Row::kTable, join(blanks, ", "));
}

template <typename Row>
void insert(Database& database, const Statement& statement, std::vector<Row>& rows) {
  for (Row& row : rows) {
    int index = 0;
    std::apply([&](const auto&... field) { (column::put(statement.get(), ++index, field), ...); },
               row.fields());
    database.step(statement);
    sqlite3_reset(statement.get());
  }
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
        (inserts_.push_back(database_.prepare(insert_statement(table))), ...);
      },
      none.tables());
}

void RecordingWriter::write(Rows& rows) {
  auto statement = inserts_.begin();
  std::apply([&](auto&... table) { (insert(database_, *statement++, table), ...); }, rows.tables());
}

void RecordingWriter::finish() {
  database_.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                                kApplicationId, kFormatVersion));
}

}  // namespace phaseprof
