// Command lines as shells and response files write them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace phaseprof {

struct Word {
  std::string text;
  bool is_operator = false;  // Such as `&&`, `>` or `2>&1`, unquoted.
};

// Undoes quotes and backslashes, and expands nothing. Response files have no operators.
std::vector<Word> split_words(std::string_view text, bool with_operators);

// Joins words into a command line, quoting them as a shell needs.
std::string join_words(std::span<const Word> words);

}  // namespace phaseprof
