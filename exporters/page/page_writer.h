// What the parts of the page's data are written with. page/src/data.ts describes the result.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "analysis/recording/selection.h"
#include "exporters/encoding/json_writer.h"
#include "exporters/encoding/table.h"
#include "exporters/page/packed_columns.h"

namespace phaseprof {

// Gives each distinct key the next number, from 0.
template <typename Key>
class Numbering {
 public:
  uint32_t operator()(const Key& key) {
    const auto [entry, is_new] = numbers_.try_emplace(key, keys_.size());
    if (is_new) {
      keys_.push_back(key);
    }
    return entry->second;
  }

  // Returns -1 for a key that has no number.
  int64_t find(const Key& key) const {
    const auto found = numbers_.find(key);
    return found == numbers_.end() ? -1 : int64_t{found->second};
  }

  const std::vector<Key>& keys() const { return keys_; }

 private:
  absl::flat_hash_map<Key, uint32_t> numbers_;
  std::vector<Key> keys_;
};

// Steps and programs are numbered by their positions in the selection.
struct PageWriter {
  explicit PageWriter(const Selection& shown);

  // Writes the table as `report --format json` does: as an array of objects.
  void write_rows(std::string_view name, const Table& table);

  const Selection& selection;
  const Recording& recording;
  JsonWriter json;
  PackedColumns columns{json};
  Numbering<std::string_view> strings;  // They must outlive this.
  Numbering<StepId> steps;
  Numbering<ExecId> programs;
};

inline std::optional<std::string_view> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace phaseprof
