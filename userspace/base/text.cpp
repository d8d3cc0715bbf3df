#include "base/text.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace phaseprof {
namespace {

bool is_continuation(char byte) {
  return (static_cast<uint8_t>(byte) & 0xc0) == 0x80;
}

// The length of the printable character that `text` starts with, or 0.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) {
    return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  }
  const size_t length = 2 + static_cast<size_t>(lead >= 0xe0) + static_cast<size_t>(lead >= 0xf0);
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) {
    return 0;
  }
  uint32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) {
      return 0;
    }
    code = code << 6 | (byte & 0x3f);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool invalid =
      (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff || code > 0x10ffff;
  // C1 controls, line separators, and the marks that reorder the text around them.
  const bool control =
      code < 0xa0 || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return overlong || invalid || control ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result(text);
  for (size_t at = 0; at < text.size();) {
    const size_t length = printable_length(text.substr(at));
    if (length == 0) {
      result[at] = '?';
    }
    at += std::max<size_t>(length, 1);
  }
  return result;
}

size_t count_characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_continuation);
}

std::string shorten(std::string_view text, size_t characters) {
  if (count_characters(text) <= characters) {
    return std::string(text);
  }
  size_t end = 0;
  for (size_t kept = 1; kept < characters; ++kept) {
    ++end;
    while (end < text.size() && is_continuation(text[end])) {
      ++end;
    }
  }
  return std::string(text.substr(0, end)) + "…";
}

std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string directory_name(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) {
    return ".";
  }
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  // Debian's Abseil is built with a string_view type of its own.
  std::vector<std::string_view> pieces;
  for (const absl::string_view piece :
       absl::StrSplit(absl::string_view(text.data(), text.size()), separator, absl::SkipEmpty())) {
    pieces.emplace_back(piece.data(), piece.size());
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::to_string(fmt::join(pieces, separator));
}

std::optional<uint64_t> parse_number(std::string_view text, int base) {
  uint64_t value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (result.ec != std::errc() || result.ptr != text.data() + text.size()) {
    return std::nullopt;
  }
  return value;
}

bool matches_glob(std::string_view pattern, std::string_view text) {
  size_t at_pattern = 0;
  size_t at_text = 0;
  size_t after_star = 0;
  size_t star_text = 0;
  while (at_text < text.size()) {
    const bool more = at_pattern < pattern.size();
    if (more && pattern[at_pattern] == '*') {
      after_star = ++at_pattern;
      star_text = at_text;
    } else if (more && (pattern[at_pattern] == '?' || pattern[at_pattern] == text[at_text])) {
      ++at_pattern;
      ++at_text;
    } else if (after_star != 0) {
      at_pattern = after_star;
      at_text = ++star_text;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at_pattern) == std::string_view::npos;
}

}  // namespace phaseprof
