#include "sandboxed/compilers/gcc.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/byte_reader.h"
#include "bpf/causes/gcc_layout.h"
#include "sandboxed/compilers/machine_code.h"

namespace phaseprof {
namespace {

struct GccVersion {
  int version = 0;
  // How many tree codes all languages share, and a checksum of their classes.
  uint32_t shared_codes = 0;
  uint32_t shared_codes_checksum = 0;
  pp_gcc_offsets offsets{};
};

constexpr auto kGccVersions = std::to_array<GccVersion>({
#include "sandboxed/compilers/gcc_layouts.inc"
});

// gcc exports these for its plugins. The first five are in each of its compilers.
enum GccSymbol : uint8_t {
  kInputLocation,
  kLineTable,
  kCurrentFunction,
  kCurrentPass,
  kSymbolTable,
  kTreeCodeClasses,
  kPreprocessor,
  kCurrentInstantiation,
  kAtEndOfFile,
  kGetDiscriminator,
};

constexpr auto kGccSymbolNames = std::to_array<std::string_view>(
    {"input_location", "line_table", "current_function_decl", "current_pass", "symtab",
     "tree_code_type", "parse_in", "_Z21current_instantiationv", "at_eof",
     "_Z26get_discriminator_from_locj"});

// The values of tree_code_class.
constexpr uint32_t kTypeClass = 2;
constexpr uint32_t kDeclarationClass = 3;

std::string_view read_only_data(const CompilerBinary& binary) {
  const ElfFile::Section* section = binary.elf().find(".rodata");
  const std::span<const uint8_t> bytes =
      section != nullptr ? section->bytes() : std::span<const uint8_t>();
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Whether the data holds a string that is, or ends in, a version such as "14.2.1".
bool has_version_string(std::string_view data, int major) {
  const std::string prefix = fmt::format("{}.", major);
  const auto is_digit = [](char each) { return each >= '0' && each <= '9'; };
  for (size_t at = data.find(prefix); at != data.npos; at = data.find(prefix, at + 1)) {
    const std::string_view rest = data.substr(at + prefix.size(), 4);
    if (rest.size() == 4 && is_digit(rest[0]) && rest[1] == '.' && is_digit(rest[2]) &&
        (rest[3] == '\0' || rest[3] == ' ')) {
      return true;
    }
  }
  return false;
}

bool has_tree_codes_of(const GccVersion& row, std::span<const uint8_t> classes) {
  ByteReader reader(classes);
  uint32_t checksum = 0;
  for (uint32_t code = 0; code < row.shared_codes; ++code) {
    checksum = checksum * 31 + reader.read<uint32_t>();
  }
  return reader.ok() && checksum == row.shared_codes_checksum;
}

// Since gcc 13 this table is an inline variable, which a gcc that was built with LTO does not
// export. It is then found by its first entries, of which five are for exceptional nodes and four
// for types.
std::span<const uint8_t> find_tree_code_classes(const CompilerBinary& binary) {
  constexpr std::array<uint32_t, 9> kFirst = {0,          0,          0,          0,         0,
                                              kTypeClass, kTypeClass, kTypeClass, kTypeClass};
  const std::string_view start(reinterpret_cast<const char*>(kFirst.data()), sizeof(kFirst));
  const std::string_view data = read_only_data(binary);
  const std::boyer_moore_searcher searcher(start.begin(), start.end());
  for (const auto* at = data.begin(); (at = searcher(at, data.end()).first) != data.end(); ++at) {
    const std::span classes(reinterpret_cast<const uint8_t*>(at), data.end() - at);
    if (std::ranges::any_of(
            kGccVersions, [&](const GccVersion& row) { return has_tree_codes_of(row, classes); })) {
      return classes;
    }
  }
  return {};
}

// A version string alone would not do, as gcc also holds that of the compiler that built it. The
// tree codes tell all versions apart except 12 and 13, and only the latter has discriminators in
// its locations.
const GccVersion* find_gcc_version(const CompilerBinary& binary, std::span<const uint8_t> classes,
                                   bool has_discriminators) {
  for (const GccVersion& row : kGccVersions) {
    if (has_tree_codes_of(row, classes) && (row.version != 12 || !has_discriminators) &&
        (row.version != 13 || has_discriminators) &&
        has_version_string(read_only_data(binary), row.version)) {
      return &row;
    }
  }
  return nullptr;
}

void add_tree_codes(std::span<const uint8_t> classes, pp_gcc_layout& layout) {
  ByteReader reader(classes);
  for (size_t code = 0; code < PP_GCC_TREE_CODES && !reader.at_end(); ++code) {
    const auto code_class = reader.read<uint32_t>();
    const uint64_t bit = uint64_t{1} << code % 64;
    layout.type_codes[code / 64] |= code_class == kTypeClass ? bit : 0;
    layout.declaration_codes[code / 64] |= code_class == kDeclarationClass ? bit : 0;
  }
}

}  // namespace

std::optional<CompilerPart> recognize_gcc(const CompilerBinary& binary) {
  const std::vector<std::optional<CompilerBinary::Symbol>> symbols = binary.find(kGccSymbolNames);
  const auto symbol = [&](GccSymbol which) {
    return symbols[which].value_or(CompilerBinary::Symbol());
  };
  if (!symbols[kLineTable] && !symbols[kCurrentPass]) {
    return std::nullopt;
  }
  for (size_t at = 0; at < kTreeCodeClasses; ++at) {
    if (!symbols[at]) {
      return unknown_part(PP_PART_GCC, fmt::format("it does not export {}", kGccSymbolNames[at]));
    }
  }
  const std::span<const uint8_t> classes =
      symbols[kTreeCodeClasses]
          ? binary.bytes_at(symbol(kTreeCodeClasses).address, symbol(kTreeCodeClasses).size)
          : find_tree_code_classes(binary);
  const GccVersion* row = find_gcc_version(binary, classes, symbols[kGetDiscriminator].has_value());
  if (row == nullptr || symbol(kInputLocation).size != row->offsets.location_bytes) {
    return unknown_part(PP_PART_GCC,
                        fmt::format("it is not an unmodified gcc of a version from {} to {}",
                                    kGccVersions.front().version, kGccVersions.back().version));
  }
  pp_gcc_layout layout{.input_location = symbol(kInputLocation).address,
                       .line_table = symbol(kLineTable).address,
                       .current_function_decl = symbol(kCurrentFunction).address,
                       .current_pass = symbol(kCurrentPass).address,
                       .symtab = symbol(kSymbolTable).address,
                       .parse_in = symbol(kPreprocessor).address,
                       .at_eof = symbol(kAtEndOfFile).address,
                       .offsets = row->offsets};
  if (symbols[kAtEndOfFile]) {
    layout.current_tinst_level = returned_variable(binary, symbol(kCurrentInstantiation));
    if (layout.current_tinst_level == 0) {
      return unknown_part(PP_PART_GCC, "its current_instantiation() is not as expected");
    }
  }
  add_tree_codes(classes, layout);
  return readable_part(PP_PART_GCC, layout);
}

}  // namespace phaseprof
