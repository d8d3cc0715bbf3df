#include "tests/support/subjects.h"

#include <sqlite3.h>

#include <memory>
#include <stdexcept>

namespace phaseprof::test {

Folded subject_chains(const std::string& recording, bool details) {
  constexpr const char* kQuery = R"(
    WITH RECURSIVE
      labels AS (
        SELECT id, parent_id, ';' || kind || ':' || name || CASE
          WHEN kind = 'file' THEN ifnull(':' || line, '')
          WHEN ?1 THEN printf('(%s,%s,%s)', category, file, line) ELSE '' END AS label
        FROM subjects),
      chains(id, text) AS (
        SELECT id, label FROM labels WHERE parent_id IS NULL
        UNION ALL
        SELECT labels.id, text || label FROM chains JOIN labels ON parent_id = chains.id)
    SELECT tool || CASE WHEN subject_id IS NULL THEN '' ELSE ifnull(text, ';missing') END, count(*)
    FROM samples JOIN execs ON execs.id = exec_id LEFT JOIN chains ON chains.id = subject_id
    GROUP BY 1 ORDER BY 2 DESC)";
  sqlite3* opened = nullptr;
  sqlite3_open_v2(recording.c_str(), &opened, SQLITE_OPEN_READONLY, nullptr);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database(opened, sqlite3_close);
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(opened, kQuery, -1, &prepared, nullptr) != SQLITE_OK) {
    throw std::runtime_error(recording + ": " + sqlite3_errmsg(opened));
  }
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> query(prepared,
                                                                         sqlite3_finalize);
  sqlite3_bind_int(prepared, 1, details ? 1 : 0);
  Folded chains;
  while (sqlite3_step(prepared) == SQLITE_ROW) {
    chains.lines.emplace_back(reinterpret_cast<const char*>(sqlite3_column_text(prepared, 0)),
                              sqlite3_column_int64(prepared, 1));
  }
  return chains;
}

}  // namespace phaseprof::test
