#include "probes/marker_flag.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace phaseprof {
namespace {

constexpr size_t kNone = std::string_view::npos;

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
    // In operator===NAME the last sign is the separator.
    if (from < text.size() && text[from] != '(' && from > start + 1 && text[from - 1] == '=') {
      --from;
    }
  }
  return text.find('=', from);
}

}  // namespace

Marker parse_marker_flag(MarkerKind kind, std::string_view flag, std::string_view text) {
  Marker marker{.kind = kind, .origin = fmt::format("{} {}", flag, printable(text))};
  const size_t symbol_end = find_symbol_end(text);
  std::string_view symbol = text.substr(0, symbol_end);
  const size_t binary_end = find_binary_end(symbol);
  if (binary_end != kNone) {
    marker.binary = symbol.substr(0, binary_end);
    symbol.remove_prefix(binary_end + 1);
  }
  marker.symbols = {std::string(symbol)};
  marker.name = printable(symbol_end == kNone ? symbol : text.substr(symbol_end + 1));
  if (symbol.empty() || marker.name.empty() || binary_end == 0) {
    throw Error(marker.origin + ": a part is empty", "write [BINARY:]SYMBOL[=NAME]");
  }
  return marker;
}

}  // namespace phaseprof
