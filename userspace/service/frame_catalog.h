#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "model/rows.h"

namespace phaseprof {

// The frames that a pipeline has named. It names each once, and every window that has it needs it.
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
