#pragma once

#include <functional>
#include <map>
#include <string>

#include "model/rows.h"
#include "store/database.h"

namespace phaseprof {

// Reads a recording of any known format. Columns are found by name, so their order does not matter,
// unknown ones are ignored, and a missing one that may be NULL reads as NULL. All text comes out
// printable. It does not check that the ids in one table exist in another.
class RecordingReader {
 public:
  // Throws unless the file is a recording of a format that this version knows.
  RecordingReader(int descriptor, const std::string& name);

  // Every table but the samples, of which there may be too many to hold.
  // `is_wanted` is given each one's name.
  Rows read_tables(const std::function<bool(std::string_view)>& is_wanted);
  void for_each_sample(const std::function<void(const SampleRow&)>& visit);
  // Quicker, as it reads one column.
  void for_each_sampled_stack(const std::function<void(StackId)>& visit);
  // Likewise, for three columns. The file must have subjects. A sample without one gives the id 0.
  void for_each_sampled_subject(const std::function<void(StackId, ExecId, SubjectId)>& visit);
  // 0 for a table that the file lacks.
  int64_t count_rows(std::string_view table);
  // The wanted execs, with only their process, tool, version and path.
  std::vector<ExecRow> read_exec_tools(const std::function<bool(ExecId)>& is_wanted);

  Error damage(const std::string& detail) const { return database_.damage(detail); }

 private:
  bool may_have_rows(std::string_view table) const;

  Database database_;
  std::map<std::string, bool, std::less<>> is_empty_;  // Has an entry for each table in the file.
};

}  // namespace phaseprof
