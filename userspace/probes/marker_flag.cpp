#include "probes/marker_flag.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "probes/name_globs.h"

namespace phaseprof {
namespace {

constexpr size_t kNone = std::string_view::npos;

std::string trimmed(std::string_view text) {
  return std::string(absl::StripAsciiWhitespace(std::string(text)));
}

// The first colon that is not half of a `::`, nor inside an ABI tag such as [abi:cxx11].
size_t find_binary_end(std::string_view text) {
  for (size_t at = text.find(':'); at != kNone; at = text.find(':', at + 2)) {
    if (!text.substr(at).starts_with("::") && !text.substr(0, at).ends_with("[abi")) {
      return at;
    }
  }
  return kNone;
}

// The first equals sign that is not part of an operator's name.
size_t find_symbol_end(std::string_view text) {
  const size_t word = text.find("operator");
  size_t from = 0;
  if (word != kNone && word < text.find('=')) {
    const size_t start = word + std::string_view("operator").size();
    from = std::min(text.find_first_not_of("=!<>+-*/%&|^", start), text.size());
    // In operator===NAME the last sign is the separator, but not in `operator== = NAME`.
    const size_t next = text.find_first_not_of(' ', from);
    if (next != kNone && text[next] != '(' && text[next] != '=' && from > start + 1 &&
        text[from - 1] == '=') {
      --from;
    }
  }
  return text.find('=', from);
}

}  // namespace

Marker parse_marker_flag(MarkerKind kind, std::string_view flag, std::string_view text,
                         const MarkerWarning& warn) {
  Marker marker{.kind = kind, .origin = fmt::format("{} {}", flag, printable(text))};
  const size_t symbol_end = find_symbol_end(text);
  std::string_view symbol = text.substr(0, symbol_end);
  const size_t binary_end = find_binary_end(symbol);
  if (binary_end != kNone) {
    marker.binary = trimmed(symbol.substr(0, binary_end));
    symbol.remove_prefix(binary_end + 1);
  }
  marker.symbols = {trimmed(symbol)};
  marker.name = printable(trimmed(symbol_end == kNone ? symbol : text.substr(symbol_end + 1)));
  if (marker.symbols.front().empty() || marker.name.empty() ||
      (binary_end != kNone && marker.binary.empty())) {
    throw Error(marker.origin + ": a part is empty", "write [BINARY:]SYMBOL[=NAME]");
  }
  marker.binary = checked_binary(marker.binary, "", marker.origin, warn);
  return marker;
}

}  // namespace phaseprof
