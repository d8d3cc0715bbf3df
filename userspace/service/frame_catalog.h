#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "model/rows.h"

namespace phaseprof {

// Keeps the frames that a pipeline has named. The pipeline names each frame once, but every window
// that uses the frame needs its rows.
class FrameCatalog {
 public:
  // Takes the files, names, frames and symbols out of `rows`.
  void take(Rows& rows);
  // Adds those that the stacks of `rows` refer to.
  void complete(Rows& rows) const;

 private:
  struct Entry {
    FrameRow row;
    uint32_t first_symbol = 0;
    uint32_t symbols = 0;
  };

  absl::flat_hash_map<FrameId, Entry> frames_;
  std::vector<SymbolRow> symbols_;
  absl::flat_hash_map<NameId, std::string> names_;
  absl::flat_hash_map<FileId, FileRow> files_;
  FrameId first_frame_{UINT32_MAX};
  FrameId last_frame_{};
};

}  // namespace phaseprof
