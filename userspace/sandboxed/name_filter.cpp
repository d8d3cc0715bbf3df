#include "sandboxed/name_filter.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>

namespace phaseprof {
namespace {

// Words that a demangler prints but that the mangled symbol abbreviates or lacks.
constexpr std::array<std::string_view, 6> kSpelledOut = {
    "std allocator basic_string basic_istream basic_ostream basic_iostream char_traits",
    "void bool wchar_t char8_t char16_t char32_t short unsigned long __int128 __float128 double",
    "const volatile restrict noexcept decltype nullptr auto true false operator abi",
    "anonymous namespace lambda unnamed type non-virtual covariant return thunk transaction clone",
    "TLS init wrapper function for closure shim vtable dyn mut unsafe extern",
    "i16 i32 i64 i128 isize u16 u32 u64 u128 usize f32 f64"};

bool is_word_byte(char byte) {
  return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_';
}

// Returns the words that every symbol matching `query` contains even in its mangled form.
std::vector<std::string> required_words(std::string_view query) {
  // Rust's `<Type>::method`.
  if (const size_t method = query.rfind(">::"); query.starts_with('<') && method != query.npos) {
    const size_t type_end = query.find_first_of("<([{ *?", 1);
    query = type_end > method ? query.substr(1) : query.substr(method + 3);
  }
  const size_t bracket = std::min(query.find_first_of("<([{"), query.size());
  if (!query.substr(0, bracket).ends_with('.')) {
    query = query.substr(0, bracket);
  }
  std::vector<std::string> words;
  for (size_t at = 0; at < query.size(); ++at) {
    const size_t start = at;
    while (at < query.size() && is_word_byte(query[at])) {
      ++at;
    }
    const std::string_view word = query.substr(start, at - start);
    const auto holds_word = [word](std::string_view spelled) {
      return spelled.find(word) != word.npos;
    };
    // What follows "operator" is a sign or a type, which is mangled too.
    if (word == "operator") {
      break;
    }
    if (word.size() > 2 && std::ranges::none_of(kSpelledOut, holds_word) &&
        std::isdigit(word[0]) == 0) {
      words.emplace_back(word);
    }
  }
  // The string tables are searched for the first word, so it should be long and rare. The start of
  // a name, such as its namespace, is seldom rare.
  std::ranges::reverse(words);
  std::ranges::stable_partition(words, [](const std::string& word) { return word.size() > 4; });
  return words;
}

}  // namespace

NameFilter::NameFilter(std::string_view query, std::span<const std::string_view> tables)
    : words_(required_words(query)) {
  for (size_t at = 0; !words_.empty() && at < tables.size(); ++at) {
    const std::string_view table = tables[at];
    const std::string& word = words_.front();
    for (size_t from = 0; from < table.size();) {
      const auto* hit = static_cast<const char*>(
          memmem(&table[from], table.size() - from, word.data(), word.size()));
      if (hit == nullptr) {
        break;
      }
      const size_t position = hit - table.data();
      from = std::min(table.find('\0', position), table.size());
      texts_.emplace_back(table.data() + (table.rfind('\0', position) + 1), table.data() + from);
    }
  }
  std::ranges::sort(texts_, {}, &Text::second);
}

bool NameFilter::may_match(const char* symbol) const {
  const auto text = std::ranges::upper_bound(texts_, symbol, {}, &Text::second);
  const auto is_in_symbol = [symbol](const std::string& word) {
    return std::strstr(symbol, word.c_str()) != nullptr;
  };
  return words_.empty() || (text != texts_.end() && text->first <= symbol &&
                            std::ranges::all_of(words_, is_in_symbol));
}

}  // namespace phaseprof
