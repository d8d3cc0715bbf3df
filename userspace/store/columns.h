// How each kind of field is put into a column, and taken out of one.
#pragma once

#include <sqlite3.h>

#include <algorithm>
#include <cmath>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <string>

#include "base/text.h"
#include "model/rows.h"

namespace phaseprof::column {

constexpr const auto& names_of(StackOutcome /*value*/) {
  return kStackOutcomeNames;
}

constexpr const auto& names_of(PhaseEnding /*value*/) {
  return kPhaseEndingNames;
}

constexpr const auto& names_of(StepKind /*value*/) {
  return kStepKindNames;
}

constexpr const auto& names_of(CacheResult /*value*/) {
  return kCacheResultNames;
}

constexpr const auto& names_of(SubjectKind /*value*/) {
  return kSubjectKindNames;
}

constexpr const auto& names_of(Stage /*value*/) {
  return kStageNames;
}

constexpr const auto& names_of(Jobserver /*value*/) {
  return kJobserverNames;
}

constexpr const auto& names_of(WaitReason /*value*/) {
  return kWaitReasonNames;
}

constexpr const auto& names_of(BuildState /*value*/) {
  return kBuildStateNames;
}

// An enum that is stored as its name, not its number.
template <typename Enum>
concept Named = requires(Enum value) { names_of(value); };

template <typename Number>
concept Plain = std::is_integral_v<Number> || (std::is_enum_v<Number> && !Named<Number>);

template <Plain Number>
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

inline void put(sqlite3_stmt* statement, int index, double value) {
  sqlite3_bind_double(statement, index, value);
}

template <Named Enum>
void put(sqlite3_stmt* statement, int index, Enum value) {
  put(statement, index, names_of(value).at(raw(value)));
}

void put_blob(sqlite3_stmt* statement, int index, std::string_view bytes);

inline void put(sqlite3_stmt* statement, int index, const std::vector<uint8_t>& bytes) {
  put_blob(statement, index, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

template <Plain Number>
void put(sqlite3_stmt* statement, int index, const std::vector<Number>& numbers) {
  std::string bytes(numbers.size() * protozero::max_varint_length, '\0');
  size_t size = 0;
  for (const Number number : numbers) {
    size += protozero::add_varint_to_buffer(&bytes[size], static_cast<uint64_t>(number));
  }
  put_blob(statement, index, {bytes.data(), size});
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

// Nine years, so that the sum of a few times is far from overflowing.
inline constexpr Nanos kLongestTime{int64_t{1} << 58};

// Each returns whether the column held a value of that kind.
template <Plain Number>
bool take(sqlite3_stmt* statement, int index, Number& value) {
  const bool is_integer = sqlite3_column_type(statement, index) == SQLITE_INTEGER;
  value = static_cast<Number>(sqlite3_column_int64(statement, index));
  return is_integer;
}

inline bool take(sqlite3_stmt* statement, int index, Nanos& value) {
  int64_t count = 0;
  const bool is_integer = take(statement, index, count);
  value = Nanos(count);
  return is_integer && count >= 0 && value <= kLongestTime;
}

inline bool take(sqlite3_stmt* statement, int index, std::string& text) {
  text = printable(bytes_in(statement, index));
  return true;
}

inline bool take(sqlite3_stmt* statement, int index, double& value) {
  value = sqlite3_column_double(statement, index);
  return std::isfinite(value);
}

template <Named Enum>
bool take(sqlite3_stmt* statement, int index, Enum& value) {
  const auto& names = names_of(value);
  const auto found = std::ranges::find(names, bytes_in(statement, index));
  value = static_cast<Enum>(found - names.begin());
  return found != names.end();
}

inline bool take(sqlite3_stmt* statement, int index, std::vector<uint8_t>& bytes) {
  const std::string_view stored = bytes_in(statement, index);
  bytes.assign(stored.begin(), stored.end());
  return true;
}

template <Plain Number>
bool take(sqlite3_stmt* statement, int index, std::vector<Number>& numbers) {
  const std::string_view bytes = bytes_in(statement, index);
  numbers.reserve(std::ranges::count_if(bytes, [](char byte) { return (byte & 0x80) == 0; }));
  try {
    for (const char* at = bytes.begin(); at != bytes.end();) {
      numbers.push_back(static_cast<Number>(protozero::decode_varint(&at, bytes.end())));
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
