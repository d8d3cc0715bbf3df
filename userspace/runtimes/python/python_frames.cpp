#include "runtimes/python/python_frames.h"

#include <fmt/format.h>

#include <cstring>
#include <filesystem>

#include "base/text.h"

namespace phaseprof {
namespace {

// Python keeps a text with 1, 2 or 4 bytes for each character.
std::string utf8_of(const CauseItem& item) {
  const size_t width = std::clamp<size_t>(item.detail, 1, sizeof(char32_t));
  std::u32string characters(item.text.size() / width, 0);
  for (size_t at = 0; at < characters.size(); ++at) {
    char32_t& each = characters[at];
    std::memcpy(&each, &item.text[at * width], width);
    // Python stands surrogates in for the bytes of a file's name that are not valid text.
    each = each > 0x10ffff || (each >= 0xd800 && each <= 0xdfff) ? U'?' : each;
  }
  return std::filesystem::path(characters).string();
}

}  // namespace

std::vector<PythonLoop> python_loops(std::span<const CauseItem> items) {
  std::vector<PythonLoop> loops;
  std::vector<SourceFunction> functions;
  std::string file;
  for (const CauseItem& item : items) {
    const int kind = item.kind;
    if (kind == PP_PYTHON_FILE) {
      file = utf8_of(item);
    } else if (kind == PP_PYTHON_FUNCTION) {
      // Names such as "run" and "<module>" say little without their file.
      functions.push_back({fmt::format("{} ({})", utf8_of(item), base_name(file)), file,
                           static_cast<uint32_t>(item.number)});
    } else if (kind == PP_PYTHON_MORE) {
      functions.push_back({"[more Python frames]"});
    } else if (kind == PP_PYTHON_LOOP) {
      loops.push_back({item.number, std::exchange(functions, {})});
    }
  }
  return loops;
}

}  // namespace phaseprof
