#include "steps/words.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

namespace phaseprof {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";
constexpr std::string_view kOperators = "&|;<>()";
constexpr std::string_view kDigits = "0123456789";

bool is_among(std::string_view letters, char letter) {
  return letters.find(letter) != std::string_view::npos;
}

// The size of the operator that `text` starts with, or 0. A redirection includes the numbers of its
// descriptors, as in `2>&1`.
size_t operator_size(std::string_view text) {
  const auto end_of = [&](std::string_view letters, size_t start) {
    return std::min(text.find_first_not_of(letters, start), text.size());
  };
  const size_t digits = end_of(kDigits, 0);
  const bool names_descriptor = digits < text.size() && is_among("<>", text[digits]);
  const size_t size = end_of(kOperators, names_descriptor ? digits : 0);
  const std::string_view found = text.substr(0, size);
  return found.ends_with(">&") || found.ends_with("<&") ? end_of(kDigits, size) : size;
}

std::string take_word(std::string_view& text, bool with_operators) {
  std::string word;
  char quote = 0;
  for (; !text.empty(); text.remove_prefix(1)) {
    const char letter = text.front();
    if (quote == 0 &&
        (is_among(kSpaces, letter) || (with_operators && is_among(kOperators, letter)))) {
      break;
    }
    if (letter == '\\' && quote != '\'' && text.size() > 1) {
      text.remove_prefix(1);
      word += text.front();
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (quote != 0 && letter == quote) {
      quote = 0;
    } else {
      word += letter;
    }
  }
  return word;
}

}  // namespace

std::vector<Word> split_words(std::string_view text, bool with_operators) {
  std::vector<Word> words;
  while (!text.empty()) {
    if (is_among(kSpaces, text.front())) {
      text.remove_prefix(1);
    } else if (const size_t size = with_operators ? operator_size(text) : 0; size > 0) {
      words.push_back({std::string(text.substr(0, size)), true});
      text.remove_prefix(size);
    } else {
      words.push_back({take_word(text, with_operators)});
    }
  }
  return words;
}

std::string join_words(std::span<const Word> words) {
  std::string text;
  for (const auto& [word, is_operator] : words) {
    text += text.empty() ? "" : " ";
    const bool is_plain =
        !word.empty() && word.find_first_of(" \t\r\n&|;<>()'\"\\") == std::string::npos;
    text +=
        is_operator || is_plain ? word : "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
  }
  return text;
}

}  // namespace phaseprof
