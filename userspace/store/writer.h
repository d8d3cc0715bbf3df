#pragma once

#include <string>
#include <vector>

#include "model/rows.h"
#include "store/database.h"
#include "store/format.h"

namespace phaseprof {

// Writes a recording into an empty file, as its rows come. One thread at a time may use it.
class RecordingWriter {
 public:
  // The descriptor must outlive this. `name` is for messages.
  RecordingWriter(int descriptor, const std::string& name);

  // The rows are left as they are.
  void write(Rows& rows);
  void write(Rows&& rows) { write(rows); }
  // Until this returns, the file is not a recording.
  void finish();

  // Writes a whole recording in as little space as it can, as for one of the service's windows.
  // It leaves out the tables that were not measured.
  static void write_compact(int descriptor, const std::string& name, Rows& rows);

 private:
  // Each is prepared when it is first needed.
  struct Inserts {
    Statement one{nullptr, sqlite3_finalize};
    Statement many{nullptr, sqlite3_finalize};
  };

  // `whole` is all the rows that will be written, or null if they are not known yet.
  RecordingWriter(int descriptor, const std::string& name, Rows* whole);

  Database database_;
  Format format_;
  std::vector<Inserts> inserts_;  // In the order of Rows::tables().
};

}  // namespace phaseprof
