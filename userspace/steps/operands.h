// Helpers for reading a command line without knowing all of the program's flags.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "steps/words.h"

namespace phaseprof {

// The words after the program's name.
class Operands {
 public:
  explicit Operands(std::span<const Word> words)
      : words_(words.empty() ? words : words.subspan(1)) {}

  std::span<const Word> all() const { return words_; }
  std::string_view at(size_t index) const {
    return index < words_.size() ? std::string_view(words_[index].text) : "";
  }

  bool has(std::string_view glob) const {
    return std::ranges::any_of(words_,
                               [glob](const Word& each) { return matches_glob(glob, each.text); });
  }

  // Returns the flag's last value, given as `FLAG VALUE`, `FLAG=VALUE` or, if `may_be_glued`,
  // `-fVALUE`.
  std::string value_of(std::string_view flag, bool may_be_glued = false) const {
    std::string_view value;
    for (size_t index = 0; index < words_.size(); ++index) {
      const std::string_view word = at(index);
      if (word == flag) {
        value = at(index + 1);
      } else if (word.starts_with(flag) && word[flag.size()] == '=') {
        value = word.substr(flag.size() + 1);
      } else if (word.starts_with(flag) && may_be_glued) {
        value = word.substr(flag.size());
      }
    }
    return std::string(value);
  }

  // Returns the words that are neither flags nor the values of `flags_with_values`.
  std::vector<std::string> plain(std::span<const std::string_view> flags_with_values = {}) const {
    std::vector<std::string> found;
    for (size_t index = 0; index < words_.size(); ++index) {
      if (!at(index).starts_with('-')) {
        found.emplace_back(at(index));
      } else if (std::ranges::count(flags_with_values, at(index)) != 0) {
        ++index;
      }
    }
    return found;
  }

  // The first word that is no flag and matches the glob, or else nothing.
  std::string first_plain(std::string_view glob) const {
    const auto found = std::ranges::find_if(words_, [glob](const Word& each) {
      return !each.text.starts_with('-') && matches_glob(glob, each.text);
    });
    return found == words_.end() ? "" : found->text;
  }

 private:
  std::span<const Word> words_;
};

}  // namespace phaseprof
