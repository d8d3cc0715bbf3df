#include "causes/gcc/gcc.h"

#include <algorithm>

#include "bpf/causes/gcc_layout.h"

namespace phaseprof {
namespace {

// A pass is named as -fdump-passes and -fdisable name it, without the number of its instance. gcc
// marks a pass that has no dump with a star, and puts a space after a word that only disambiguates.
std::string gcc_pass_name(const CauseItem& pass) {
  std::string_view name = pass.text;
  name.remove_prefix(name.starts_with('*') ? 1 : 0);
  name.remove_prefix(name.find(' ') + 1);
  const char* prefix = pass.detail == PP_GCC_GIMPLE_PASS ? "tree-"
                       : pass.detail == PP_GCC_RTL_PASS  ? "rtl-"
                                                         : "ipa-";
  return prefix + std::string(name.empty() ? "unnamed" : name);
}

// As in LLVM, code generation begins where the program is lowered to machine instructions.
std::string gcc_pass_category(const CauseItem& pass) {
  if (pass.detail == PP_GCC_RTL_PASS) {
    return "codegen";
  }
  return pass.text.starts_with("lto_") ? "lto" : "optimize";
}

// gcc has names of its own for what has none in the source. `scope` encloses it, or is null.
std::string as_in_source(const CauseItem& item, const CauseItem* scope) {
  const std::string& name = item.text;
  if (name.empty() || name.starts_with("._anon_")) {
    const bool is_namespace = item.kind == PP_CAUSE_SCOPE && item.detail == PP_GCC_NAMESPACE;
    return is_namespace ? "(anonymous namespace)" : "(unnamed)";
  }
  if (name.ends_with(' ') && (name.starts_with("__ct") || name.starts_with("__dt"))) {
    return (name.starts_with("__dt") ? "~" : "") +
           (scope != nullptr ? as_in_source(*scope, nullptr) : "");
  }
  return name.starts_with("__conv_op") ? "(conversion operator)" : name;
}

bool is_named_declaration(const CauseItem& item) {
  return item.kind == PP_CAUSE_TEMPLATE || item.kind == PP_CAUSE_FUNCTION ||
         item.kind == PP_CAUSE_SCOPE;
}

// The global namespace is no part of a name, and "<command-line>" is no file that includes another.
bool is_left_out(const CauseItem& item, bool is_outermost) {
  return (item.kind == PP_CAUSE_SCOPE && item.text == "::") ||
         (item.kind == PP_CAUSE_FILE && !is_outermost &&
          (item.text == "<command-line>" || item.text == "<built-in>"));
}

std::vector<const CauseItem*> with_namespaces_repeated(std::span<const CauseItem> items) {
  std::vector<const CauseItem*> all;
  all.reserve(2 * items.size());
  std::span<const CauseItem> namespaces;
  bool follows_namespace = false;
  for (const CauseItem& item : items) {
    const bool is_namespace = item.kind == PP_CAUSE_SCOPE && item.detail == PP_GCC_NAMESPACE;
    if (is_namespace) {
      namespaces = {follows_namespace ? namespaces.data() : &item, &item + 1};
    }
    follows_namespace = is_namespace;
    for (const CauseItem& each :
         item.kind == PP_GCC_SAME_NAMESPACES ? namespaces : std::span(&item, 1)) {
      all.push_back(&each);
    }
  }
  return all;
}

SubjectChain interpret_gcc(std::span<const CauseItem> sent, const CompilerStack& /*stack*/) {
  const std::vector<const CauseItem*> items = with_namespaces_repeated(sent);
  std::vector<CauseItem> tidied;
  tidied.reserve(items.size());
  std::string pass_category;
  for (size_t at = 0; at < items.size(); ++at) {
    const CauseItem& item = *items[at];
    const bool is_last = at + 1 == items.size();
    if (item.kind == PP_CAUSE_FILE && item.detail == PP_GCC_MODULE) {
      // The files within a module are not being read. The time is that of the file that imports it.
      std::erase_if(tidied, [](const CauseItem& each) { return each.kind == PP_CAUSE_FILE; });
      continue;
    }
    if (is_left_out(item, is_last)) {
      continue;
    }
    std::string& text = tidied.emplace_back(CauseItem{item.kind, item.detail, item.number}).text;
    if (item.kind == PP_CAUSE_PASS) {
      pass_category = gcc_pass_category(item);
      text = gcc_pass_name(item);
    } else if (is_named_declaration(item)) {
      const bool has_scope = !is_last && items[at + 1]->kind == PP_CAUSE_SCOPE;
      text = as_in_source(item, has_scope ? items[at + 1] : nullptr);
    } else {
      text = item.text;
    }
  }
  SubjectChain chain = assemble_chain(std::move(tidied));
  if (!pass_category.empty()) {
    chain.back().category = pass_category;
  }
  if (std::ranges::count(sent, PP_GCC_DEFERRED, &CauseItem::kind) != 0 && !chain.empty() &&
      chain.front().kind == SubjectKind::kFile) {
    chain.front().category = kDeferredFiles;
  }
  return chain;
}

}  // namespace

Compiler gcc_compiler() {
  return {PP_PART_GCC, {"cc1", "cc1plus", "lto1"}, {"cc1", "cc1plus", "lto1"}, interpret_gcc};
}

}  // namespace phaseprof
