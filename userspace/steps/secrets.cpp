#include "steps/secrets.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace phaseprof {
namespace {

constexpr std::string_view kMask = "***";
constexpr size_t kNone = std::string_view::npos;

constexpr std::array<std::string_view, 15> kSecretEndings = {
    "password", "passwd", "passphrase", "pass",        "secret", "secrets",       "token", "key",
    "cookie",   "bearer", "credential", "credentials", "auth",   "authorization", "pwd"};
constexpr std::array<std::string_view, 9> kTokenPrefixes = {
    "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "AKIA", "-----BEGIN"};
constexpr std::array<std::string_view, 7> kShells = {"sh",  "bash", "dash", "ash",
                                                     "zsh", "ksh",  "mksh"};

bool is_name_letter(char letter) {
  return absl::ascii_isalnum(letter) || letter == '_' || letter == '-' || letter == '.';
}

std::string_view name_before(std::string_view text, size_t end) {
  // As in the JSON "token": "x".
  end -= end > 0 && (text[end - 1] == '"' || text[end - 1] == '\'') ? 1 : 0;
  size_t start = end;
  while (start > 0 && is_name_letter(text[start - 1])) {
    --start;
  }
  return text.substr(start, end - start);
}

bool ends_like_secret(std::string_view name) {
  return std::ranges::any_of(kSecretEndings, [name](std::string_view ending) {
    return absl::EndsWithIgnoreCase(absl::string_view(name.data(), name.size()),
                                    absl::string_view(ending.data(), ending.size()));
  });
}

bool is_secret_name(std::string_view name) {
  for (size_t end = name.find_first_of("_-."); end != kNone;
       end = name.find_first_of("_-.", end + 1)) {
    if (ends_like_secret(name.substr(0, end))) {
      return true;
    }
  }
  return ends_like_secret(name);
}

// Whether the next word is a secret, as after --token. Flags such as -Itoken and -lkey include
// their value, so the word after them is not one.
bool takes_secret(std::string_view word) {
  const bool is_glued = word.size() > 1 && std::string_view("DILUWfl").find(word[1]) != kNone;
  return (word == "Bearer" || (word.starts_with('-') && !is_glued)) && ends_like_secret(word) &&
         std::ranges::all_of(word, is_name_letter);
}

size_t start_of_secret(std::string_view text) {
  size_t start = kNone;
  for (const std::string_view prefix : kTokenPrefixes) {
    const size_t at = text.find(prefix);
    if (at != kNone && (at == 0 || !absl::ascii_isalnum(text[at - 1]))) {
      start = std::min(start, at);
    }
  }
  for (size_t at = text.find_first_of("=: "); at < start; at = text.find_first_of("=: ", at + 1)) {
    const std::string_view name = name_before(text, at);
    if (text[at] == ' ' ? takes_secret(name) : is_secret_name(name)) {
      return at + 1;
    }
  }
  return start;
}

void mask_urls(std::string& text) {
  for (size_t at = text.find("://"); at != kNone; at = text.find("://", at + 1)) {
    const size_t start = at + 3;
    const std::string_view authority =
        std::string_view(text).substr(start, text.find_first_of("/ ", start) - start);
    if (const size_t size = authority.rfind('@'); size != kNone) {
      text.replace(start, size, kMask);
    }
  }
}

}  // namespace

void mask_secrets(std::span<Word> words) {
  bool follows_secret_flag = false;
  bool follows_user_flag = false;
  for (auto& [text, is_operator] : words) {
    const bool is_value = !is_operator && !text.starts_with('-') &&
                          (follows_secret_flag || (follows_user_flag && text.find(':') != kNone));
    follows_secret_flag = takes_secret(text);
    follows_user_flag = text == "-u" || text == "--user";
    mask_urls(text);
    if (const size_t start = is_value ? 0 : start_of_secret(text); start < text.size()) {
      text.replace(start, kNone, kMask);
    }
  }
}

bool is_shell_line(std::span<const std::string> arguments) {
  return arguments.size() == 3 && std::ranges::count(kShells, base_name(arguments[0])) != 0 &&
         matches_glob("-*c", arguments[1]);
}

std::vector<Word> masked_words(std::span<const std::string> arguments) {
  std::vector<Word> words;
  if (is_shell_line(arguments)) {
    words = split_words(arguments[2], true);
  } else {
    for (const std::string& argument : arguments) {
      words.push_back({argument});
    }
  }
  mask_secrets(words);
  return words;
}

}  // namespace phaseprof
