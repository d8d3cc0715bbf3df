#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace phaseprof {

// Replaces invalid UTF-8 and control characters with '?'. Every name that comes from a profiled
// program passes through here before it is stored or shown.
std::string printable(std::string_view text);

// Cuts valid UTF-8 to at most `characters`, the last of which is then an ellipsis.
std::string shorten(std::string_view text, size_t characters);
size_t count_characters(std::string_view text);

std::string_view base_name(std::string_view path);
std::string directory_name(std::string_view path);

// The non-empty pieces between separators.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);

// Succeeds only if all of `text` is the number.
std::optional<uint64_t> parse_number(std::string_view text, int base = 10);

// `*` matches any text, and `?` any one byte. Brackets match themselves, because many function
// names contain them.
bool matches_glob(std::string_view pattern, std::string_view text);

bool matches_any_glob(const auto& patterns, std::string_view text) {
  return std::ranges::any_of(patterns,
                             [text](std::string_view each) { return matches_glob(each, text); });
}

}  // namespace phaseprof
