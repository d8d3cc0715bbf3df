// The formats of a recording, and the rules by which a recording may grow.
//
//   Format 1  The tables of schema.sql, from `facts` to `lines`. `record` writes it.
//   Format 2  The same, except that a table with no rows is a view that selects nothing. A table
//             takes a page of the file even when it is empty, and a view does not. The service
//             writes its windows in this format. A reader of format 1 would call them damaged.
//
// A new table, or a new column that may be NULL, needs no new format. An older reader ignores it,
// and a newer reader takes its absence to mean "not measured". Raise the number only when an older
// reader would misread or refuse the new files, and then add a recording to tests/recordings.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace phaseprof {

// These go in the SQLite header, as `application_id` and `user_version`.
inline constexpr int kApplicationId = 0x70687066;  // "phpf"
enum class Format : uint8_t { kAllTables = 1, kEmptyTablesAreViews = 2 };
inline constexpr Format kNewestFormat = Format::kEmptyTablesAreViews;

// A recording that lacks one of these tables is damaged. Any other table may be absent.
inline constexpr auto kRequiredTables = std::to_array<std::string_view>(
    {"facts", "counters", "warnings", "processes", "execs", "files", "names", "frames", "symbols",
     "stacks", "samples", "phases", "missed", "sampled_phases", "steps"});

// The SQL of a view that stands for an empty table ends with this text.
inline constexpr std::string_view kEmptyViewEnding = " WHERE 0";

}  // namespace phaseprof
