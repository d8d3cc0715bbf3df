#include "store/columns.h"

#include <nlohmann/json.hpp>

namespace phaseprof::column {

void put_blob(sqlite3_stmt* statement, int index, std::string_view bytes) {
  // A null pointer would be stored as NULL.
  const char* start = bytes.empty() ? "" : bytes.data();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how SQLite spells its constant.
  sqlite3_bind_blob64(statement, index, start, bytes.size(), SQLITE_TRANSIENT);
}

void put(sqlite3_stmt* statement, int index, const Owner& owner) {
  const std::string text = owner.empty() ? "{}" : nlohmann::json(owner).dump();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how SQLite spells its constant.
  sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

bool take(sqlite3_stmt* statement, int index, Owner& owner) {
  if (bytes_in(statement, index) == "{}") {
    return true;
  }
  const nlohmann::json object = nlohmann::json::parse(bytes_in(statement, index), nullptr, false);
  if (!object.is_object() || !std::ranges::all_of(object, &nlohmann::json::is_string)) {
    return false;
  }
  for (const auto& [label, value] : object.items()) {
    owner[printable(label)] = printable(value.get<std::string>());
  }
  return true;
}

}  // namespace phaseprof::column
