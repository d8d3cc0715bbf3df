// How each kind of field is put into a column, and taken out of one.
#pragma once

#include <sqlite3.h>

#include <algorithm>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <string>

#include "base/text.h"
#include "model/rows.h"

namespace phaseprof::column {

template <typename Number>
  requires std::is_integral_v<Number> || std::is_enum_v<Number>
void put(sqlite3_stmt* statement, int index, Number value) {
  sqlite3_bind_int64(statement, index, static_cast<int64_t>(value));
}

inline void put(sqlite3_stmt* statement, int index, Nanos value) {
  put(statement, index, value.count());
}

// The text must stay until the statement has run.
inline void put(sqlite3_stmt* statement, int index, std::string_view text) {
  sqlite3_bind_text64(statement, index, text.data(), text.size(), nullptr, SQLITE_UTF8);
}

inline void put(sqlite3_stmt* statement, int index, StackOutcome value) {
  put(statement, index, kStackOutcomeNames.at(raw(value)));
}

inline void put(sqlite3_stmt* statement, int index, PhaseEnding value) {
  put(statement, index, kPhaseEndingNames.at(raw(value)));
}

inline void put(sqlite3_stmt* statement, int index, const std::vector<FrameId>& frames) {
  std::string bytes;
  for (const FrameId frame : frames) {
    protozero::add_varint_to_buffer(&bytes, raw(frame));
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how SQLite spells its constant.
  sqlite3_bind_blob64(statement, index, bytes.data(), bytes.size(), SQLITE_TRANSIENT);
}

void put(sqlite3_stmt* statement, int index, const Owner& owner);

template <typename Value>
void put(sqlite3_stmt* statement, int index, const std::optional<Value>& value) {
  if (value) {
    put(statement, index, *value);
  } else {
    sqlite3_bind_null(statement, index);
  }
}

inline std::string_view bytes_in(sqlite3_stmt* statement, int index) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, index));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement, index))};
}

// Each returns whether the column held a value of that kind.
template <typename Number>
  requires std::is_integral_v<Number> || std::is_enum_v<Number>
bool take(sqlite3_stmt* statement, int index, Number& value) {
  const bool is_integer = sqlite3_column_type(statement, index) == SQLITE_INTEGER;
  value = static_cast<Number>(sqlite3_column_int64(statement, index));
  return is_integer;
}

inline bool take(sqlite3_stmt* statement, int index, Nanos& value) {
  int64_t count = 0;
  const bool is_integer = take(statement, index, count);
  value = Nanos(count);
  return is_integer && count >= 0;
}

inline bool take(sqlite3_stmt* statement, int index, std::string& text) {
  text = printable(bytes_in(statement, index));
  return true;
}

template <typename Enum>
bool take_name(std::string_view name, const auto& names, Enum& value) {
  const auto found = std::ranges::find(names, name);
  value = static_cast<Enum>(found - names.begin());
  return found != names.end();
}

inline bool take(sqlite3_stmt* statement, int index, StackOutcome& value) {
  return take_name(bytes_in(statement, index), kStackOutcomeNames, value);
}

inline bool take(sqlite3_stmt* statement, int index, PhaseEnding& value) {
  return take_name(bytes_in(statement, index), kPhaseEndingNames, value);
}

inline bool take(sqlite3_stmt* statement, int index, std::vector<FrameId>& frames) {
  const std::string_view bytes = bytes_in(statement, index);
  frames.reserve(std::ranges::count_if(bytes, [](char byte) { return (byte & 0x80) == 0; }));
  try {
    for (const char* at = bytes.begin(); at != bytes.end();) {
      frames.push_back(static_cast<FrameId>(protozero::decode_varint(&at, bytes.end())));
    }
  } catch (const protozero::exception&) {
    return false;
  }
  return true;
}

bool take(sqlite3_stmt* statement, int index, Owner& owner);

template <typename Value>
bool take(sqlite3_stmt* statement, int index, std::optional<Value>& value) {
  return sqlite3_column_type(statement, index) == SQLITE_NULL ||
         take(statement, index, value.emplace());
}

}  // namespace phaseprof::column
