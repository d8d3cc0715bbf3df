#include "base/size.h"

#include <charconv>
#include <cmath>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace phaseprof {

int64_t parse_size(std::string_view text) {
  constexpr std::string_view kPrefixes = "kmgt";
  double number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  std::string unit(end, text.end());
  std::ranges::transform(unit, unit.begin(), [](unsigned char each) { return std::tolower(each); });
  if (const size_t prefix = unit.empty() ? std::string::npos : kPrefixes.find(unit.front());
      prefix != std::string::npos) {
    number = std::ldexp(number, 10 * static_cast<int>(prefix + 1));
    unit.erase(0, unit.substr(1) == "ib" ? 2 : 1);
  }
  if (failure != std::errc() || !(unit.empty() || unit == "b") ||
      !(number >= 1 && number < 0x1p62)) {
    throw Error("'" + printable(text) + "' is not a size", "write it like 512M or 8G");
  }
  return static_cast<int64_t>(number);
}

}  // namespace phaseprof
