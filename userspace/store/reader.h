#pragma once

#include <functional>
#include <string>

#include "model/rows.h"
#include "store/database.h"

namespace phaseprof {

// Reads a recording. All text comes out printable; that the rows fit together is not checked.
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

  Error damage(const std::string& detail) const { return database_.damage(detail); }

 private:
  Database database_;
};

}  // namespace phaseprof
