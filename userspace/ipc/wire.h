// Serializes plain data. The sandbox is not trusted, so decoding checks every length against the
// bytes received, and makes all text printable.
#pragma once

#include <protozero/buffer_string.hpp>
#include <protozero/exception.hpp>
#include <protozero/varint.hpp>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace phaseprof::wire {

inline constexpr size_t kMaxTextBytes = 16384;

template <typename Value>
void put(std::string& out, Value& value) {
  if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
    protozero::add_varint_to_buffer(&out, static_cast<uint64_t>(value));
  } else if constexpr (std::is_same_v<Value, std::string>) {
    const std::string_view text = std::string_view(value).substr(0, kMaxTextBytes);
    protozero::add_varint_to_buffer(&out, text.size());
    out += text;
  } else if constexpr (requires { value.fields(); }) {
    std::apply([&out](auto&... field) { (put(out, field), ...); }, value.fields());
  } else {
    protozero::add_varint_to_buffer(&out, value.size());
    for (auto& element : value) {
      put(out, element);
    }
  }
}

inline uint64_t get_number(std::string_view& in, uint64_t limit = UINT64_MAX) {
  try {
    const char* at = in.data();
    const uint64_t number = protozero::decode_varint(&at, in.data() + in.size());
    in.remove_prefix(at - in.data());
    if (number <= limit) {
      return number;
    }
  } catch (const protozero::exception& cause) {
    throw Error(std::string("malformed message: ") + cause.what());
  }
  throw Error("malformed message: a length is too large");
}

template <typename Value>
void get(std::string_view& in, Value& value) {
  if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
    value = static_cast<Value>(get_number(in));
  } else if constexpr (std::is_same_v<Value, std::string>) {
    const size_t size = get_number(in, kMaxTextBytes);
    if (size > in.size()) {
      throw Error("malformed message: it ends inside a text");
    }
    value = printable(in.substr(0, size));
    in.remove_prefix(size);
  } else if constexpr (requires { value.fields(); }) {
    std::apply([&in](auto&... field) { (get(in, field), ...); }, value.fields());
  } else {
    for (uint64_t count = get_number(in, in.size()); count > 0; --count) {
      get(in, value.emplace_back());
    }
  }
}

template <typename Value>
std::string encode(Value value) {
  std::string out;
  put(out, value);
  return out;
}

template <typename Value>
Value decode(std::string_view in) {
  Value value{};
  get(in, value);
  return value;
}

}  // namespace phaseprof::wire
