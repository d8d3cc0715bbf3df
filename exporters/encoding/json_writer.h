#pragma once

#include <fmt/format.h>

#include <functional>
#include <optional>
#include <string>

#include "base/clock.h"

namespace phaseprof {

// Appends `text` in quotes. nlohmann::json does the escaping, if any is needed.
void append_json_string(std::string& json, std::string_view text);

inline std::string json_string(std::string_view text) {
  std::string json;
  append_json_string(json, text);
  return json;
}

// Writes JSON text directly, without building a document first. It is for outputs that grow with
// the recording, such as the trace and the page's data; use nlohmann::json for small ones. It
// exists because it is three times as fast as that library, as tests/bench/json.cpp measures.
//
//   json.open('{').field("pid", 7).key("args").open('[').value("a").close(']').close('}').take()
//
// gives {"pid":7,"args":["a"]}. An empty optional is written as null.
class JsonWriter {
 public:
  template <typename Value>
  JsonWriter& value(const Value& item) {
    if constexpr (requires { item.has_value(); }) {
      return item ? value(*item) : null();
    } else if constexpr (std::is_same_v<Value, Nanos>) {
      return value(item.count());
    } else if constexpr (std::is_same_v<Value, bool> || std::is_floating_point_v<Value>) {
      return append(fmt::to_string(item));
    } else if constexpr (std::is_integral_v<Value>) {
      const fmt::format_int digits(item);
      return append({digits.data(), digits.size()});
    } else {
      append_json_string(append("").text_, item);
      return *this;
    }
  }

  JsonWriter& null() { return append("null"); }
  // `text` must be a JSON value.
  JsonWriter& verbatim(std::string_view text) { return append(text); }
  JsonWriter& rounded(double number, int decimals) {
    return append(fmt::format("{:.{}f}", number, decimals));
  }
  JsonWriter& key(std::string_view name) {
    value(name).text_ += ':';
    return *this;
  }
  JsonWriter& field(std::string_view name, const auto& item) { return key(name).value(item); }

  // `bracket` is '{' or '[' for open(), and '}' or ']' for close().
  JsonWriter& open(char bracket) { return append({&bracket, 1}); }
  JsonWriter& close(char bracket) {
    text_ += bracket;
    return *this;
  }

  // Writes a field whose value is an array of `get(item)` for each item.
  JsonWriter& column(std::string_view name, const auto& items, const auto& get) {
    key(name).open('[');
    for (const auto& item : items) {
      value(std::invoke(get, item));
    }
    return close(']');
  }

  // Writes a field whose value is an array of objects. `fill(item)` writes each one's fields.
  JsonWriter& objects(std::string_view name, const auto& items, const auto& fill) {
    key(name).open('[');
    for (const auto& item : items) {
      open('{');
      fill(item);
      close('}');
    }
    return close(']');
  }

  std::string take() { return std::move(text_); }

 private:
  // Appends `text`, after a comma if it follows another value.
  JsonWriter& append(std::string_view text) {
    if (!text_.empty() && text_.back() != '{' && text_.back() != '[' && text_.back() != ':') {
      text_ += ',';
    }
    text_ += text;
    return *this;
  }

  std::string text_;
};

}  // namespace phaseprof
