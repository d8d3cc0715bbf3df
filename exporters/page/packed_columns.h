// A binary encoding for the page's long lists of numbers, which page/src/columns.ts decodes. The
// browser would take five times as long to parse them as JSON.
#pragma once

#include <functional>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <string>

#include "exporters/encoding/json_writer.h"
#include "model/measures.h"

namespace phaseprof {

// A column holds one varint for each item: 0 for a missing value, or else 1 plus the zigzag-encoded
// difference from the previous value. For example, 5, 7, missing, 6 becomes 11, 5, 0, 2. The JSON
// holds only each column's byte offset and item count.
class PackedColumns {
 public:
  explicit PackedColumns(JsonWriter& json) : json_(json) {}

  PackedColumns& add(std::string_view name, const auto& items, const auto& get) {
    json_.key(name).open('[').value(bytes_.size()).value(items.size()).close(']');
    uint64_t last = 0;
    for (const auto& item : items) {
      uint64_t code = 0;
      if (const Measure number = number_of(std::invoke(get, item))) {
        code = 1 + protozero::encode_zigzag64(static_cast<int64_t>(*number - last));
        last = *number;
      }
      protozero::add_varint_to_buffer(&bytes_, code);
    }
    return *this;
  }

  const std::string& bytes() const { return bytes_; }

 private:
  static Measure number_of(Nanos time) { return time.count(); }
  static Measure number_of(Measure number) { return number; }

  JsonWriter& json_;
  std::string bytes_;
};

}  // namespace phaseprof
