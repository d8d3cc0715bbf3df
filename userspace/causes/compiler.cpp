#include "causes/compiler.h"

#include <algorithm>
#include <array>
#include <limits>

#include "causes/gcc/gcc.h"
#include "causes/llvm/llvm.h"

namespace phaseprof {
namespace {

// In the order of pp_no_subject.
constexpr std::array<std::string_view, 8> kNoSubjectReasons = {
    "unreadable", "unknown compiler", "starting up",  "finishing",
    "exiting",    "between subjects", "outside LLVM", "compiler not recognized"};

int line_of(const CauseItem& item) {
  return item.number <= std::numeric_limits<int>::max() ? static_cast<int>(item.number) : 0;
}

std::string_view template_category(const CauseItem& item) {
  if (item.detail == PP_TEMPLATE_CLASS) {
    return kClassTemplate;
  }
  return item.detail == PP_TEMPLATE_FUNCTION ? kFunctionTemplate : "";
}

}  // namespace

const std::vector<Compiler>& compilers() {
  static const std::vector<Compiler> all = {gcc_compiler(), llvm_compiler()};
  return all;
}

SubjectChain assemble_chain(std::vector<CauseItem> items) {
  SubjectChain chain;
  chain.reserve(items.size());
  std::optional<size_t> latest_file;
  std::optional<size_t> latest_declaration;
  for (CauseItem& item : items) {
    if (item.kind == PP_CAUSE_FILE) {
      if (latest_file) {
        chain[*latest_file].line = line_of(item);
      }
      latest_file = chain.size();
      chain.push_back({SubjectKind::kFile, std::move(item.text)});
    } else if (item.kind == PP_CAUSE_TEMPLATE) {
      latest_declaration = chain.size();
      chain.push_back(
          {SubjectKind::kTemplate, std::move(item.text), std::string(template_category(item))});
    } else if (item.kind == PP_CAUSE_FUNCTION) {
      latest_declaration = chain.size();
      chain.push_back({SubjectKind::kFunction, std::move(item.text)});
    } else if (item.kind == PP_CAUSE_PASS) {
      chain.push_back({SubjectKind::kPass, std::move(item.text)});
    } else if (item.kind == PP_CAUSE_SCOPE && latest_declaration) {
      chain[*latest_declaration].name.insert(0, item.text.append("::"));
    } else if (item.kind == PP_CAUSE_SOURCE && latest_declaration) {
      chain[*latest_declaration].file = std::move(item.text);
      chain[*latest_declaration].line = line_of(item);
    }
  }
  std::ranges::reverse(chain);
  if (!std::ranges::is_sorted(chain, {}, &ChainedSubject::kind)) {
    std::ranges::stable_sort(chain, {}, &ChainedSubject::kind);
  }
  return chain;
}

SubjectChain no_subject(pp_no_subject reason) {
  const size_t number = reason;
  const size_t index = number < kNoSubjectReasons.size() ? number : size_t{PP_UNREADABLE};
  return {{SubjectKind::kNone, std::string(kNoSubjectReasons.at(index))}};
}

}  // namespace phaseprof
