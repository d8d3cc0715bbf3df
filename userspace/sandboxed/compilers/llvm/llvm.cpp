#include "sandboxed/compilers/llvm/llvm.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sandboxed/compilers/llvm/pass_names.h"
#include "sandboxed/compilers/llvm/release.h"
#include "sandboxed/compilers/machine_code.h"

namespace phaseprof {
namespace {

// An object's first word points this far into its vtable, past the offset and the type's info.
constexpr uint64_t kVtableHeaderBytes = 16;
// From this release on, the new pass manager makes an entry in the crash-report chain.
constexpr int kFirstWithManagerEntries = 19;

enum LlvmSymbol {
  kSaveChain,
  kGetValueName,
  kLegacyEntryVtable,
  kDumpPassStructure,
  kDumpFunctionManager,
  kDumpLoopManager,
  kRunFunctionPasses,
  kHasAssertions,
};

constexpr auto kLlvmSymbols = std::to_array<std::string_view>({
    "_ZN4llvm20SavePrettyStackStateEv",
    "_ZNK4llvm5Value12getValueNameEv",
    "_ZTVN4llvm27PassManagerPrettyStackEntryE",
    "_ZN4llvm4Pass17dumpPassStructureEj",
    "_ZN4llvm13FPPassManager17dumpPassStructureEj",
    "_ZN4llvm13LPPassManager17dumpPassStructureEj",
    "_ZN4llvm11PassManagerINS_8FunctionENS_15AnalysisManagerIS1_JEEEJEE3runERS1_RS3_",
    "_ZN4llvm23EnableABIBreakingChecksE",
});

enum ClangSymbol {
  kParserVtable,
  kSemaEntryVtable,
  kCodegenEntryVtable,
  kGetFileLexer,
};

constexpr auto kClangSymbols = std::to_array<std::string_view>({
    "_ZTVN5clang6ParserE",
    "_ZTVN5clang25PrettyDeclStackTraceEntryE",
    "_ZTVN5clang20PrettyStackTraceDeclE",
    "_ZNK5clang12Preprocessor19getCurrentFileLexerEv",
});

struct EntryMessage {
  std::string_view text;
  pp_cause_kind kind;
  pp_template_kind detail;
};

constexpr auto kEntryMessages = std::to_array<EntryMessage>({
    {"instantiating class definition", PP_CAUSE_TEMPLATE, PP_TEMPLATE_CLASS},
    {"instantiating function definition", PP_CAUSE_TEMPLATE, PP_TEMPLATE_FUNCTION},
    {"instantiating variable definition", PP_CAUSE_TEMPLATE, PP_TEMPLATE_OTHER},
    {"instantiating variable initializer", PP_CAUSE_TEMPLATE, PP_TEMPLATE_OTHER},
    {"Generating code for declaration", PP_CAUSE_FUNCTION, PP_TEMPLATE_OTHER},
});

CompilerPart differs_from_release(pp_compiler_part part, const LlvmRelease& release,
                                  std::string_view what) {
  return unknown_part(part, fmt::format("its {} is not that of the release of {} {}", what,
                                        part == PP_PART_CLANG ? "clang" : "LLVM", release.version));
}

// LLVMContextImpl has no public header. Value::getValueName() tests a flag, follows the value's
// type to the context and that to its implementation, and then reads the map's buckets and size.
std::optional<uint64_t> find_value_names(const std::vector<int64_t>& accesses,
                                         const pp_llvm_offsets& offsets) {
  constexpr int64_t kBucketCountOffset = 16;
  if (accesses.size() < 6 || accesses[1] != offsets.value_type || accesses[2] != 0 ||
      accesses[3] != 0 || std::abs(accesses[4] - accesses[5]) != kBucketCountOffset) {
    return std::nullopt;
  }
  return std::min(accesses[4], accesses[5]);
}

// Without them the function is unknown during optimization, but all else can still be read.
void set_pass_calls(const std::vector<pp_llvm_pass_call>& calls, pp_llvm_layout& layout) {
  if (!calls.empty() && calls.size() <= PP_LLVM_PASS_CALLS) {
    std::ranges::copy(calls, layout.pass_calls);
    layout.pass_call_span = calls.back().return_address - calls.front().return_address;
  }
}

// Returns false if a message is missing, or if there are more copies than the layout has room for.
bool set_messages(const CompilerBinary& binary, pp_clang_layout& layout) {
  const ElfFile::Section* section = binary.elf().find(".rodata");
  const std::string_view constants = constants_of(binary);
  size_t count = 0;
  for (const EntryMessage& message : kEntryMessages) {
    const std::string text = std::string(message.text) + '\0';
    size_t at = constants.find(text);
    if (at == std::string_view::npos) {
      return false;
    }
    for (; at != std::string_view::npos; at = constants.find(text, at + 1)) {
      if (count == PP_CLANG_MESSAGES) {
        return false;
      }
      layout.messages[count++] = {section->header.sh_addr + at, static_cast<uint8_t>(message.kind),
                                  static_cast<uint8_t>(message.detail)};
    }
  }
  return true;
}

}  // namespace

std::optional<CompilerPart> recognize_llvm(const CompilerBinary& binary) {
  const auto symbols = binary.find(kLlvmSymbols);
  const auto symbol = [&](LlvmSymbol which) {
    return symbols[which].value_or(CompilerBinary::Symbol{});
  };
  if (!symbols[kSaveChain]) {
    return std::nullopt;
  }
  std::string problem;
  const LlvmRelease* release = find_llvm_release(binary, problem);
  if (release == nullptr) {
    return unknown_part(PP_PART_LLVM, problem);
  }
  if (symbols[kHasAssertions]) {
    return unknown_part(PP_PART_LLVM, "its LLVM was built with assertions, which move its fields");
  }
  const std::optional<ThreadLocal> head = returned_thread_local(binary, symbol(kSaveChain));
  if (!head || !symbols[kLegacyEntryVtable] || !symbols[kDumpPassStructure]) {
    return differs_from_release(PP_PART_LLVM, *release, "crash-report chain");
  }
  const std::optional<uint64_t> value_names =
      find_value_names(accessed_offsets(binary, symbol(kGetValueName)), release->llvm);
  if (!value_names) {
    return differs_from_release(PP_PART_LLVM, *release, "llvm::Value");
  }
  pp_llvm_layout layout{
      .module_slot = head->module_slot,
      .head_offset = head->offset,
      .legacy_entry_vtable = symbol(kLegacyEntryVtable).address + kVtableHeaderBytes,
      .value_names = *value_names,
      .offsets = release->llvm};
  if (release->version < kFirstWithManagerEntries) {
    set_pass_calls(find_pass_calls(binary, symbol(kRunFunctionPasses)), layout);
  }
  CompilerPart part = readable_part(PP_PART_LLVM, layout);
  part.code = find_pass_functions(binary, PP_PART_LLVM);
  const std::array dump_functions = {symbol(kDumpPassStructure).address,
                                     symbol(kDumpFunctionManager).address,
                                     symbol(kDumpLoopManager).address};
  std::ranges::move(find_legacy_pass_names(binary, release->llvm, dump_functions),
                    std::back_inserter(part.code));
  return part;
}

std::optional<CompilerPart> recognize_clang(const CompilerBinary& binary) {
  const auto symbols = binary.find(kClangSymbols);
  const auto symbol = [&](ClangSymbol which) {
    return symbols[which].value_or(CompilerBinary::Symbol{});
  };
  if (!symbols[kParserVtable]) {
    return std::nullopt;
  }
  std::string problem;
  const LlvmRelease* release = find_llvm_release(binary, problem);
  if (release == nullptr) {
    return unknown_part(PP_PART_CLANG, problem);
  }
  // A patch that adds a field to the preprocessor shows in the code that reads the later fields.
  const std::vector<int64_t> accesses = accessed_offsets(binary, symbol(kGetFileLexer));
  for (const int64_t offset :
       {release->clang.preprocessor_lexer, release->clang.preprocessor_stack}) {
    if (std::ranges::find(accesses, offset) == accesses.end()) {
      return differs_from_release(PP_PART_CLANG, *release, "preprocessor");
    }
  }
  pp_clang_layout layout{
      .parser_vtable = symbol(kParserVtable).address + kVtableHeaderBytes,
      .sema_entry_vtable = symbol(kSemaEntryVtable).address + kVtableHeaderBytes,
      .codegen_entry_vtable = symbol(kCodegenEntryVtable).address + kVtableHeaderBytes,
      .offsets = release->clang};
  if (!symbols[kSemaEntryVtable] || !symbols[kCodegenEntryVtable] ||
      !set_messages(binary, layout)) {
    return differs_from_release(PP_PART_CLANG, *release, "crash-report chain");
  }
  CompilerPart part = readable_part(PP_PART_CLANG, layout);
  part.code = find_pass_functions(binary, PP_PART_CLANG);
  return part;
}

}  // namespace phaseprof
