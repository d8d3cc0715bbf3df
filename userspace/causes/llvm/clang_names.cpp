#include "causes/llvm/clang_names.h"

#include <array>
#include <string_view>

#include "bpf/causes/llvm/layout.h"

namespace phaseprof {
namespace {

// In the order of clang::OverloadedOperatorKind, which scripts/llvm-layout checks.
constexpr auto kOperatorSpellings = std::to_array<std::string_view>(
    {"",    " new", " delete", " new[]", " delete[]", "+",        "-",  "*",  "/",   "%",
     "^",   "&",    "|",       "~",      "!",         "=",        "<",  ">",  "+=",  "-=",
     "*=",  "/=",   "%=",      "^=",     "&=",        "|=",       "<<", ">>", "<<=", ">>=",
     "==",  "!=",   "<=",      ">=",     "<=>",       "&&",       "||", "++", "--",  ",",
     "->*", "->",   "()",      "[]",     "?",         " co_await"});

bool holds_clang_name(const CauseItem& item) {
  return item.kind == PP_CAUSE_TEMPLATE || item.kind == PP_CAUSE_FUNCTION ||
         item.kind == PP_CAUSE_SCOPE;
}

// `scope` is the name of the class, if the item is a member.
std::string clang_spelling(const CauseItem& item, const std::string& scope) {
  switch (item.number) {
    case PP_CLANG_IDENTIFIER:
    case PP_CLANG_INLINE_NAMESPACE:
      return item.text;
    case PP_CLANG_ANONYMOUS_NAMESPACE:
      return "(anonymous namespace)";
    case PP_CLANG_CONSTRUCTOR:
      return scope;
    case PP_CLANG_DESTRUCTOR:
      return "~" + scope;
    case PP_CLANG_CONVERSION:
      return "(conversion operator)";
    default:
      const uint64_t kind = item.number - PP_CLANG_OPERATOR;
      return kind < kOperatorSpellings.size()
                 ? "operator" + std::string(kOperatorSpellings.at(kind))
                 : "(unnamed)";
  }
}

}  // namespace

std::vector<CauseItem> spell_clang_names(std::span<const CauseItem> items) {
  std::vector<CauseItem> spelled;
  spelled.reserve(items.size());
  bool is_in_template = false;
  for (size_t at = 0; at < items.size(); ++at) {
    CauseItem item = items[at];
    const bool is_last = at + 1 == items.size();
    if (item.kind == PP_CAUSE_TEMPLATE || item.kind == PP_CAUSE_FUNCTION) {
      is_in_template = item.kind == PP_CAUSE_TEMPLATE;
    }
    // A function keeps its inline namespaces, so that it agrees with the name of its symbol.
    const bool is_implied_scope =
        item.kind == PP_CAUSE_SCOPE && item.number == PP_CLANG_INLINE_NAMESPACE && is_in_template;
    // The predefined macros are read as "<built-in>", and so is each -include option.
    const bool is_buffer = item.kind == PP_CAUSE_FILE && item.text.starts_with('<') && !is_last;
    if (is_implied_scope || is_buffer) {
      continue;
    }
    if (holds_clang_name(item)) {
      const bool has_scope = !is_last && items[at + 1].kind == PP_CAUSE_SCOPE;
      item.text = clang_spelling(item, has_scope ? clang_spelling(items[at + 1], "") : "");
    }
    spelled.push_back(std::move(item));
  }
  return spelled;
}

}  // namespace phaseprof
