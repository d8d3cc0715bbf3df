#include "store/database.h"

#include <fmt/format.h>

#include "base/text.h"
#include "store/descriptor_vfs.h"

namespace phaseprof {

// Told that a file is immutable, SQLite reads it even if another tool left it in WAL mode.
Database::Database(int descriptor, std::string name, Mode mode)
    : Database(fmt::format("file:{}?immutable={:d}", descriptor, mode == Mode::kRead),
               descriptor_vfs(), std::move(name), mode) {}

Database::Database(const std::string& uri, const char* vfs, std::string name, Mode mode)
    : name_(std::move(name)), mode_(mode), connection_(nullptr, sqlite3_close_v2) {
  sqlite3* connection = nullptr;
  const int access = mode == Mode::kRead ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
  const int status = sqlite3_open_v2(uri.c_str(), &connection,
                                     access | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, vfs);
  connection_.reset(connection);
  if (status != SQLITE_OK) {
    throw failure();
  }
  // A recording may come from anybody, and a view in place of a table could run for ever.
  for (const int option : {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER,
                           SQLITE_DBCONFIG_TRUSTED_SCHEMA}) {
    sqlite3_db_config(connection, option, 0, nullptr);
  }
}

Error Database::damage(const std::string& detail) const {
  return {fmt::format("the recording '{}' is damaged: {}", printable(name_), printable(detail)),
          "copy it again, or record anew"};
}

Error Database::failure() const {
  const std::string detail = sqlite3_errmsg(connection_.get());
  if (mode_ == Mode::kRead) {
    return damage(detail);
  }
  const std::string action = fmt::format("cannot write '{}'", printable(name_));
  return sqlite3_errcode(connection_.get()) == SQLITE_IOERR
             ? system_error(action, last_descriptor_vfs_error())
             : Error(action + ": " + detail);
}

void Database::execute(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw failure();
  }
}

Statement Database::prepare(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
    throw failure();
  }
  return {statement, sqlite3_finalize};
}

bool Database::step(const Statement& statement) {
  const int status = sqlite3_step(statement.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) {
    throw failure();
  }
  return status == SQLITE_ROW;
}

}  // namespace phaseprof
