#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bpf/causes/records.h"
#include "sandbox/answers.h"
#include "sandboxed/elf_file.h"

namespace phaseprof {

// A file that may be a compiler, as a recognizer sees it. For the sandbox only.
class CompilerBinary {
 public:
  struct Symbol {
    uint64_t address = 0;  // For a thread-local variable, its offset in the file's block.
    uint64_t size = 0;
  };

  explicit CompilerBinary(int descriptor) : elf_(descriptor) {}

  const ElfFile& elf() const { return elf_; }

  // Finds functions and variables that the file defines, by their mangled names, in one pass over
  // .dynsym. With `also_local`, .symtab is searched too if there is one, which is far slower.
  std::vector<std::optional<Symbol>> find(std::span<const std::string_view> names,
                                          bool also_local = false) const;

  // The file's bytes from an ELF address on: at most `limit`, and none past the section's end.
  std::span<const uint8_t> bytes_at(uint64_t address, size_t limit) const;

 private:
  ElfFile elf_;
};

template <typename Layout>
CompilerPart readable_part(pp_compiler_part part, const Layout& layout) {
  static_assert(sizeof(Layout) <= PP_LAYOUT_BYTES);
  CompilerPart result{.part = part, .layout = std::vector<uint8_t>(sizeof(layout))};
  std::memcpy(result.layout.data(), &layout, sizeof(layout));
  return result;
}

inline CompilerPart unknown_part(pp_compiler_part part, std::string problem) {
  return {.part = part, .problem = std::move(problem)};
}

}  // namespace phaseprof
