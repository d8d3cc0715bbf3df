#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace phaseprof {

// Rules out nearly all of a file's symbols for a query without demangling them, or even looking at
// them one by one: it searches their string tables whole.
class NameFilter {
 public:
  NameFilter(std::string_view query, std::span<const std::string_view> tables);

  // `symbol` must point into one of the tables.
  bool may_match(const char* symbol) const;

 private:
  using Text = std::pair<const char*, const char*>;

  std::vector<std::string> words_;  // The likeliest to be rare first.
  std::vector<Text> texts_;         // Those that hold the first word, in order.
};

}  // namespace phaseprof
