#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "base/fd.h"
#include "sandbox/answers.h"
#include "sandboxed/dwarf_index.h"
#include "sandboxed/symbols.h"
#include "unwind_tables/frame_table.h"
#include "unwind_tables/go_table.h"

namespace phaseprof {

// Symbolizes the addresses of one binary. For the sandbox only.
class Symbolizer {
 public:
  // `files` holds the binary, and then its debug file and its shared DWARF file if they were found.
  explicit Symbolizer(std::vector<Fd> files);

  AddressName name(ElfAddress address);
  FunctionCode code_of(ElfAddress address);
  // See ElfFile::release_pages().
  void release_pages() const;

 private:
  struct Function {
    uint64_t start = 0;
    uint64_t size = 0;
    std::string symbol;
    bool is_stub = false;
    bool is_go = false;
    std::string source;  // Known only for a local symbol.
  };

  Function function_at(ElfAddress address);
  std::optional<RawSymbol> label_at(ElfAddress address);

  std::vector<Fd> files_;
  // One for each of the files, and then those that were decompressed from them.
  std::deque<ElfFile> elves_;
  ElfLayout layout_;
  FrameTable frames_;
  std::optional<GoTable> go_;
  SymbolTable symbols_;
  std::optional<SymbolTable> stubs_;
  std::optional<SymbolTable> labels_;
  std::optional<DwarfIndex> dwarf_;
};

}  // namespace phaseprof
