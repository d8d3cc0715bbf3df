#include "sandboxed/runtimes/runtimes.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "bpf/runtimes/python_layout.h"
#include "model/hotspot_symbols.h"

namespace phaseprof {
namespace {

struct PythonVersion {
  uint32_t minor = 0;
  pp_python_offsets offsets{};
};

constexpr auto kPythonVersions = std::to_array<PythonVersion>({
#include "sandboxed/runtimes/python_layouts.inc"
});

// The last two are exported only by builds whose objects have other headers: those that trace
// references, and those without the global lock.
constexpr auto kPythonSymbols = std::to_array<std::string_view>(
    {"PyCode_Type", "_PyRuntime", "Py_Version", "_Py_ForgetReference", "_Py_DecRefShared"});

}  // namespace

std::optional<CompilerPart> recognize_python(const CompilerBinary& binary) {
  const auto symbols = binary.find(kPythonSymbols);
  const std::optional<CompilerBinary::Symbol>& code_type = symbols[0];
  const std::optional<CompilerBinary::Symbol>& runtime = symbols[1];
  const std::optional<CompilerBinary::Symbol>& version = symbols[2];
  if (!code_type) {
    return std::nullopt;
  }
  if (!runtime || !version) {
    return unknown_part(PP_PART_PYTHON, "it is older than CPython 3.11");
  }
  const uint32_t number = ByteReader(binary.bytes_at(version->address, 4)).read<uint32_t>() >> 16;
  const auto* row = std::ranges::find(kPythonVersions, number - 0x300, &PythonVersion::minor);
  if (row == kPythonVersions.end()) {
    return unknown_part(PP_PART_PYTHON,
                        fmt::format("it is CPython {}.{}", number >> 8, number & 0xff));
  }
  if (symbols[3] || symbols[4]) {
    return unknown_part(PP_PART_PYTHON,
                        "it is a free-threaded build, or one that traces references");
  }
  return readable_part(PP_PART_PYTHON,
                       pp_python_layout{runtime->address, code_type->address, row->offsets});
}

std::optional<CompilerPart> recognize_hotspot(const CompilerBinary& binary) {
  const auto symbols = binary.find(kHotSpotSymbols);
  HotSpotAddresses addresses{};
  for (size_t at = 0; at < addresses.size(); ++at) {
    const std::optional<CompilerBinary::Symbol>& symbol = symbols[at];
    if (!symbol) {
      return std::nullopt;
    }
    addresses[at] = symbol->address;
  }
  return readable_part(PP_PART_HOTSPOT, addresses);
}

}  // namespace phaseprof
