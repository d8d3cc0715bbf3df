#include "sandboxed/compilers/llvm/pass_names.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "sandboxed/compilers/machine_code.h"
#include "sandboxed/symbols.h"

namespace phaseprof {
namespace {

struct UnmanagedJob {
  pp_compiler_part part;
  std::string_view symbol_start;  // Parameters are left out, as they change between releases.
  std::string_view name;
  std::string_view category;
};

constexpr auto kUnmanagedJobs = std::to_array<UnmanagedJob>({
    {PP_PART_CLANG, "_ZN5clang24DoPrintPreprocessedInputE", "preprocess", "preprocess"},
    {PP_PART_CLANG, "_ZN5clang4Sema25ActOnEndOfTranslationUnitE", "end of file", "frontend"},
    {PP_PART_CLANG, "_ZN5clang7CodeGen13CodeGenModule7ReleaseE", "emit IR", "frontend"},
    {PP_PART_CLANG, "_ZN5clang9ASTReader7ReadASTE", "read precompiled header", "frontend"},
    {PP_PART_CLANG, "_ZN5clang9ASTWriter8WriteASTE", "write precompiled header", "frontend"},
    {PP_PART_LLVM, "_ZN4llvm10AsmPrinter14doFinalizationE", "write object file", "codegen"},
    {PP_PART_LLVM, "_ZN4llvm7IRMover4moveE", "link modules", "lto"},
    {PP_PART_LLVM, "_ZN4llvm16FunctionImporter15importFunctionsE", "import functions", "lto"},
});

// These only run other passes.
constexpr std::array<std::string_view, 2> kContainerPasses = {"ModuleInlinerWrapperPass",
                                                              "DevirtSCCRepeatedPass"};

// "GVNPass" for the mangled form of llvm::GVNPass::run(...), and nothing for other functions.
std::string_view class_of_run(std::string_view symbol) {
  constexpr std::string_view kNamespace = "_ZN4llvm";
  if (!symbol.starts_with(kNamespace)) {
    return {};
  }
  symbol.remove_prefix(kNamespace.size());
  size_t length = 0;
  symbol.remove_prefix(std::from_chars(symbol.begin(), symbol.end(), length).ptr - symbol.begin());
  const std::string_view name = symbol.substr(0, length);
  const bool is_pass = (name.ends_with("Pass") || name.ends_with("Analysis")) &&
                       std::ranges::find(kContainerPasses, name) == kContainerPasses.end();
  return is_pass && symbol.substr(name.size()).starts_with("3runE") ? name : std::string_view();
}

// The words of a section as they are once the file is loaded at address 0. Packed relocations need
// no work, because they leave the value in place.
std::vector<uint64_t> relocated_words(const ElfFile& elf, const ElfFile::Section& section) {
  const std::span<const uint8_t> bytes = section.bytes();
  std::vector<uint64_t> words(bytes.size() / sizeof(uint64_t));
  std::copy_n(bytes.begin(), words.size() * sizeof(uint64_t),
              reinterpret_cast<uint8_t*>(words.data()));
  const ElfFile::Section* relocations = elf.find(".rela.dyn");
  const ElfFile::Section* symbols = elf.find(".dynsym");
  if (relocations == nullptr || symbols == nullptr) {
    return words;
  }
  Elf_Data* relocation_data = relocations->data();
  Elf_Data* symbol_data = symbols->data();
  GElf_Rela relocation;
  for (int i = 0; gelf_getrela(relocation_data, i, &relocation) != nullptr; ++i) {
    const uint64_t index = (relocation.r_offset - section.header.sh_addr) / sizeof(uint64_t);
    GElf_Sym symbol{};
    if (index < words.size() &&
        gelf_getsym(symbol_data, static_cast<int>(GELF_R_SYM(relocation.r_info)), &symbol) !=
            nullptr) {
      words[index] = symbol.st_value + relocation.r_addend;
    }
  }
  return words;
}

}  // namespace

std::vector<NamedCode> find_pass_functions(const CompilerBinary& binary, pp_compiler_part part) {
  std::vector<RawSymbol> symbols;
  append_function_symbols(binary.elf(), symbols);
  std::vector<NamedCode> found;
  for (const RawSymbol& symbol : symbols) {
    const std::string_view mangled = symbol.name;
    const auto* job = std::ranges::find_if(kUnmanagedJobs, [&](const UnmanagedJob& each) {
      return each.part == part && mangled.starts_with(each.symbol_start);
    });
    const std::string_view pass = part == PP_PART_LLVM ? class_of_run(mangled) : "";
    if (symbol.size != 0 && job != kUnmanagedJobs.end()) {
      found.push_back({ElfAddress{symbol.address}, symbol.size, std::string(job->name),
                       std::string(job->category)});
    } else if (symbol.size != 0 && !pass.empty()) {
      found.push_back({ElfAddress{symbol.address}, symbol.size, std::string(pass), "optimize"});
    }
  }
  return found;
}

std::vector<NamedCode> find_legacy_pass_names(const CompilerBinary& binary,
                                              const pp_llvm_offsets& offsets,
                                              std::span<const uint64_t> dump_functions) {
  std::vector<NamedCode> found;
  const ElfFile::Section* vtables = binary.elf().find(".data.rel.ro");
  if (vtables == nullptr) {
    return found;
  }
  const std::vector<uint64_t> words = relocated_words(binary.elf(), *vtables);
  const size_t distance = (offsets.pass_dump_slot - offsets.pass_name_slot) / sizeof(uint64_t);
  absl::flat_hash_set<uint64_t> seen;
  for (size_t at = distance; at < words.size(); ++at) {
    const uint64_t get_name = words[at - distance];
    if (words[at] == 0 || std::ranges::count(dump_functions, words[at]) == 0 ||
        !seen.insert(get_name).second) {
      continue;
    }
    if (std::optional<std::string> name = returned_text(binary, get_name)) {
      found.push_back({ElfAddress{get_name}, 0, std::move(*name), "codegen"});
    }
  }
  return found;
}

}  // namespace phaseprof
