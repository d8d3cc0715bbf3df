#pragma once

#include <fmt/format.h>

#include <functional>
#include <optional>
#include <string>

#include "base/clock.h"

namespace phaseprof {

// Quotes and escapes it.
std::string json_string(std::string_view text);

// Writes JSON as it goes, for arrays of millions.
class JsonWriter {
 public:
  template <typename Value>
  JsonWriter& value(const Value& item) {
    if constexpr (requires { item.has_value(); }) {
      return item ? value(*item) : null();
    } else if constexpr (std::is_same_v<Value, Nanos>) {
      return value(item.count());
    } else if constexpr (std::is_same_v<Value, bool> || std::is_floating_point_v<Value>) {
      return piece(fmt::to_string(item));
    } else if constexpr (std::is_integral_v<Value>) {
      const fmt::format_int digits(item);
      return piece({digits.data(), digits.size()});
    } else {
      return piece(json_string(item));
    }
  }

  JsonWriter& null() { return piece("null"); }
  JsonWriter& key(std::string_view name) {
    piece(json_string(name)).text_ += ':';
    return *this;
  }
  JsonWriter& field(std::string_view name, const auto& item) { return key(name).value(item); }

  // With '{' or '[', and then with its mate.
  JsonWriter& open(char bracket) { return piece({&bracket, 1}); }
  JsonWriter& close(char bracket) {
    text_ += bracket;
    return *this;
  }

  // An array of what `get` makes of each item.
  JsonWriter& column(std::string_view name, const auto& items, const auto& get) {
    key(name).open('[');
    for (const auto& item : items) {
      value(std::invoke(get, item));
    }
    return close(']');
  }

  // An array with an object for each item, whose fields `fill` writes.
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
  JsonWriter& piece(std::string_view text) {
    if (!text_.empty() && text_.back() != '{' && text_.back() != '[' && text_.back() != ':') {
      text_ += ',';
    }
    text_ += text;
    return *this;
  }

  std::string text_;
};

}  // namespace phaseprof
