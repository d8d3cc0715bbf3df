#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace phaseprof {

// A fast prefilter for a query by function name. It rules out nearly all symbols without demangling
// them, by searching the whole string tables for words that survive mangling. For example, a symbol
// can match `clang::ParseAST` only if it contains "ParseAST" and "clang".
class NameFilter {
 public:
  NameFilter(std::string_view query, std::span<const std::string_view> tables);

  // `symbol` must point into one of the tables.
  bool may_match(const char* symbol) const;

 private:
  using Text = std::pair<const char*, const char*>;

  std::vector<std::string> words_;  // The word that is most likely to be rare comes first.
  std::vector<Text> texts_;         // The strings that contain the first word, in address order.
};

}  // namespace phaseprof
