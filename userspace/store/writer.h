#pragma once

#include <string>
#include <vector>

#include "model/rows.h"
#include "store/database.h"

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

 private:
  struct Inserts {
    Statement one;
    Statement many;
  };

  Database database_;
  std::vector<Inserts> inserts_;  // In the order of Rows::tables().
};

}  // namespace phaseprof
