#include "sandboxed/compilers/recognize.h"

#include <array>

#include "model/machine.h"
#include "sandboxed/compilers/binary.h"
#include "sandboxed/compilers/gcc.h"
#include "sandboxed/compilers/llvm/llvm.h"
#include "sandboxed/runtimes/runtimes.h"

namespace phaseprof {
namespace {

// A recognizer returns nothing if the file does not hold its part at all.
using Recognizer = std::optional<CompilerPart> (*)(const CompilerBinary& binary);

constexpr std::array<Recognizer, 3> kRecognizers = {recognize_gcc, recognize_llvm, recognize_clang};
constexpr std::array<Recognizer, 2> kRuntimeRecognizers = {recognize_python, recognize_hotspot};

}  // namespace

CompilerFile recognize_compiler(int descriptor) {
  const CompilerBinary binary(descriptor);
  Elf* elf = binary.elf().handle();
  CompilerFile file;
  GElf_Ehdr header;
  if (gelf_getehdr(elf, &header) == nullptr || header.e_machine != kElfMachine ||
      gelf_getclass(elf) != ELFCLASS64) {
    return file;
  }
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
      file.code_offset = FileOffset{segment.p_offset};
      file.code_address = ElfAddress{segment.p_vaddr};
      break;
    }
  }
  const auto try_each = [&](std::span<const Recognizer> recognizers) {
    for (const Recognizer recognize : recognizers) {
      if (std::optional<CompilerPart> part = recognize(binary)) {
        file.parts.push_back(std::move(*part));
      }
    }
  };
  try_each(kRecognizers);
  // Each recognizer reads all the exported symbols, of which a compiler has very many.
  if (file.parts.empty()) {
    try_each(kRuntimeRecognizers);
  }
  return file;
}

}  // namespace phaseprof
