#include "causes/llvm/llvm.h"

#include <algorithm>
#include <ranges>

#include "bpf/causes/llvm/layout.h"
#include "causes/llvm/clang_names.h"

namespace phaseprof {
namespace {

struct PassSearch {
  std::optional<ChainedSubject> pass;
  bool is_in_compiler = false;  // Whether any frame is in clang or LLVM.
};

// Searches from the root, so that a pass is charged with the analyses that it asks for. If
// `get_name` is given, it looks for that function in each file instead of for the frames.
PassSearch find_pass(const CompilerStack& stack, std::optional<uint64_t> get_name = std::nullopt) {
  PassSearch search;
  const CodeFilePtr* file = nullptr;
  std::shared_ptr<const CodeTable> table;
  for (size_t at = stack.frames.size(); at > 0 && stack.code != nullptr; --at) {
    const Frame& frame = stack.frames[at - 1];
    if (std::exchange(file, frame.file) != frame.file) {
      table = stack.code->table_of(frame);
    }
    search.is_in_compiler = search.is_in_compiler || table != nullptr;
    const NamedCode* code = table ? table->find(get_name.value_or(frame.address)) : nullptr;
    if (code != nullptr && (code->size == 0) == get_name.has_value()) {
      search.pass = {SubjectKind::kPass, code->name, code->category};
      break;
    }
  }
  return search;
}

// Since LLVM 14, the legacy pass manager runs only the code generator unless it is asked for.
ChainedSubject name_legacy_pass(const CauseItem& item, const CompilerStack& stack) {
  return find_pass(stack, item.number)
      .pass.value_or(ChainedSubject{SubjectKind::kPass, item.text.empty() ? "(unnamed)" : item.text,
                                    "codegen"});
}

const CauseItem* find_live_function(std::span<const CauseItem> items, const CompilerStack& stack) {
  const auto found = std::ranges::find_if(items, [&stack](const CauseItem& item) {
    return item.kind == PP_LLVM_POSSIBLE_FUNCTION &&
           std::ranges::count(stack.frames, item.number, &Frame::stack_pointer) != 0;
  });
  return found != items.end() ? &*found : nullptr;
}

// The reader found no entry that names anything, so all depends on the stack.
SubjectChain interpret_stack(std::span<const CauseItem> items, const CompilerStack& stack) {
  SubjectChain chain;
  if (const CauseItem* function = find_live_function(items, stack)) {
    chain.push_back({SubjectKind::kFunction, function->text});
  }
  const PassSearch search = find_pass(stack);
  if (search.pass) {
    chain.push_back(*search.pass);
  }
  const auto reason = static_cast<pp_no_subject>(items.back().detail);
  if (chain.empty() && (reason != PP_OUTSIDE_LLVM || !search.is_in_compiler)) {
    return no_subject(reason);
  }
  return chain;
}

SubjectChain interpret_llvm(std::span<const CauseItem> items, const CompilerStack& stack) {
  if (items.empty()) {
    return {};
  }
  if (items.back().kind == PP_LLVM_IDLE) {
    return interpret_stack(items, stack);
  }
  const CauseItem& first = items.front();
  const bool is_in_llvm = first.kind == PP_CAUSE_FUNCTION && first.detail == PP_LLVM_IR_FUNCTION;
  if (!is_in_llvm && items.back().kind != PP_CAUSE_PASS) {
    SubjectChain chain = assemble_chain(spell_clang_names(items));
    if (!chain.empty() && chain.back().kind == SubjectKind::kFunction) {
      chain.push_back({SubjectKind::kPass, "emit IR", "frontend"});
    }
    return chain;
  }
  SubjectChain chain;
  if (is_in_llvm) {
    chain.push_back({SubjectKind::kFunction, first.text});
  }
  if (items.back().kind == PP_CAUSE_PASS) {
    chain.push_back(name_legacy_pass(items.back(), stack));
  } else if (const PassSearch search = find_pass(stack); search.pass) {
    chain.push_back(*search.pass);
  }
  return chain;
}

}  // namespace

Compiler llvm_compiler() {
  // The drivers and linkers are here because their libraries are found through them.
  return {PP_PART_LLVM,
          {"clang", "clang++", "clang-[0-9]*", "libclang-cpp*.so*", "libLLVM*.so*", "lld", "ld.lld",
           "LLVMgold*.so", "rustc", "librustc_driver*.so"},
          {"clang", "rustc"},
          interpret_llvm};
}

}  // namespace phaseprof
