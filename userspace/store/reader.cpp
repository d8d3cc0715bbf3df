#include "store/reader.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <array>
#include <cstring>

#include "base/fd.h"
#include "store/columns.h"
#include "store/format.h"

namespace phaseprof {
namespace {

constexpr std::string_view kSqliteMagic = "SQLite format 3";
constexpr size_t kUserVersionWord = 15;
constexpr size_t kApplicationIdWord = 17;

// The header is read by hand, so that a newer recording is known for one whatever else it holds.
int checked(int descriptor, const std::string& name) {
  std::array<uint32_t, 25> header{};
  read_at(descriptor, 0, {reinterpret_cast<uint8_t*>(header.data()), sizeof(header)});
  if (std::memcmp(header.data(), kSqliteMagic.data(), kSqliteMagic.size()) != 0 ||
      ntohl(header[kApplicationIdWord]) != kApplicationId) {
    throw Error(fmt::format("'{}' is not a phaseprof recording", printable(name)),
                "give the file that phaseprof record wrote, phaseprof.db by default");
  }
  if (const uint32_t version = ntohl(header[kUserVersionWord]); version > kFormatVersion) {
    throw Error(fmt::format("'{}' is from a newer phaseprof: its format is {}, and this one reads "
                            "up to {}",
                            printable(name), version, kFormatVersion),
                "upgrade phaseprof");
  }
  return descriptor;
}

template <typename Row, typename Visit>
void for_each_row(Database& database, const Visit& visit) {
  const Statement statement = database.prepare(fmt::format("SELECT * FROM {}", Row::kTable));
  if (std::cmp_less(sqlite3_column_count(statement.get()),
                    std::tuple_size_v<decltype(Row().fields())>)) {
    throw database.damage(fmt::format("the table {} lacks a column", Row::kTable));
  }
  while (database.step(statement)) {
    Row row;
    int index = 0;
    const auto take_all = [&](auto&... field) {
      return (column::take(statement.get(), index++, field) && ...);
    };
    if (!std::apply(take_all, row.fields())) {
      throw database.damage(fmt::format("{}.{} has a bad value", Row::kTable,
                                        sqlite3_column_name(statement.get(), index - 1)));
    }
    visit(std::move(row));
  }
}

}  // namespace

RecordingReader::RecordingReader(int descriptor, const std::string& name)
    : database_(checked(descriptor, name), name, Database::Mode::kRead) {}

Rows RecordingReader::read_tables(const std::function<bool(std::string_view)>& is_wanted) {
  Rows rows;
  const auto read = [&]<typename Row>(std::vector<Row>& table) {
    if (Row::kTable != SampleRow::kTable && is_wanted(Row::kTable)) {
      for_each_row<Row>(database_, [&table](Row row) { table.push_back(std::move(row)); });
    }
  };
  std::apply([&read](auto&... table) { (read(table), ...); }, rows.tables());
  return rows;
}

void RecordingReader::for_each_sample(const std::function<void(const SampleRow&)>& visit) {
  for_each_row<SampleRow>(database_, visit);
}

void RecordingReader::for_each_sampled_stack(const std::function<void(StackId)>& visit) {
  const Statement statement = database_.prepare("SELECT stack_id FROM samples");
  while (database_.step(statement)) {
    visit(static_cast<StackId>(sqlite3_column_int64(statement.get(), 0)));
  }
}

}  // namespace phaseprof
