#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <vector>

#include "model/ids.h"

namespace phaseprof {

// Finds a value by an id. Ids are nearly always dense, and then a look-up is an array's.
template <typename Id, typename Value>
class IdMap {
 public:
  IdMap() = default;
  // For `count` ids from `least` to `most`.
  IdMap(Id least, Id most, size_t count) : least_(raw(least)) {
    constexpr size_t kMostGaps = 16;
    if (count > 0 && (raw(most) - least_) / kMostGaps <= count) {
      dense_.resize(size_t{raw(most)} - least_ + 1);
    }
  }

  Value& operator[](Id id) {
    const size_t at = raw(id) - least_;
    return at < dense_.size() ? dense_[at] : sparse_[id];
  }

  // An empty value for an id that has none.
  Value find(Id id) const {
    if (const size_t at = raw(id) - least_; at < dense_.size()) {
      return dense_[at];
    }
    const auto found = sparse_.find(id);
    return found != sparse_.end() ? found->second : Value();
  }
  bool contains(Id id) const { return find(id) != Value(); }

 private:
  uint32_t least_ = 0;
  std::vector<Value> dense_;
  absl::flat_hash_map<Id, Value> sparse_;
};

// With room for the ids of these rows.
template <typename Value, typename Row>
IdMap<decltype(Row::id), Value> map_for(const std::vector<Row>& rows) {
  if (rows.empty()) {
    return {};
  }
  const auto [least, most] = std::ranges::minmax_element(rows, {}, &Row::id);
  return {least->id, most->id, rows.size()};
}

}  // namespace phaseprof
