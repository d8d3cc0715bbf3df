#pragma once

#include <sqlite3.h>

#include <memory>
#include <string>

#include "base/error.h"

namespace phaseprof {

using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

// An SQLite connection whose failures are Errors about the recording.
class Database {
 public:
  enum class Mode : uint8_t { kRead, kWrite };

  // The descriptor must outlive this. `name` is for messages.
  Database(int descriptor, std::string name, Mode mode);

  static Database in_memory() { return {"file::memory:", nullptr, "the schema", Mode::kWrite}; }

  void execute(const std::string& sql);
  Statement prepare(const std::string& sql);
  // Returns whether there is a row.
  bool step(const Statement& statement);

  Error damage(const std::string& detail) const;

 private:
  Database(const std::string& uri, const char* vfs, std::string name, Mode mode);
  Error failure() const;

  std::string name_;
  Mode mode_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace phaseprof
