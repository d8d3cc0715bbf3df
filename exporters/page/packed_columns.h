// Long lists of numbers for the page, which page/src/columns.ts unpacks. JSON would take it five
// times as long to read.
#pragma once

#include <functional>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <string>

#include "exporters/encoding/json_writer.h"
#include "model/measures.h"

namespace phaseprof {

// A column is a varint for each item: 0 for none, or else one more than the zigzag code of its
// difference from the number before. The JSON gets its offset and its count.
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
