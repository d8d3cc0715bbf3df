#include "steps/make_flags.h"

#include "steps/program_reader.h"

namespace phaseprof {
namespace {

// Reads a cluster of short options, such as `skj8`. Returns whether the next word is its value.
bool read_make_cluster(std::string_view letters, std::string_view next, MakeFlags& flags) {
  for (; !letters.empty(); letters.remove_prefix(1)) {
    const char letter = letters.front();
    const std::string_view rest = letters.substr(1);
    if (letter == 'j') {
      flags.jobs = parse_slots(rest.empty() ? next : rest).value_or(ToolUse::kUnlimitedSlots);
      return false;
    }
    if (std::string_view("CEfIoW").find(letter) != std::string_view::npos) {
      return rest.empty();
    }
    if (letter == 'l' || letter == 'O') {
      return false;
    }
    flags.keeps_going = flags.keeps_going || letter == 'k';
    flags.only_asks = flags.only_asks || letter == 'v' || letter == 'h';
  }
  return false;
}

}  // namespace

MakeFlags read_make_flags(std::span<const Word> words) {
  MakeFlags flags;
  for (size_t at = 0; at < words.size() && words[at].text != "--"; ++at) {
    const std::string_view word = words[at].text;
    const std::string_view next = at + 1 < words.size() ? std::string_view(words[at + 1].text) : "";
    if (word == "--jobs" || word.starts_with("--jobs=")) {
      flags.jobs = parse_slots(word == "--jobs" ? next : word.substr(word.find('=') + 1))
                       .value_or(ToolUse::kUnlimitedSlots);
    } else if (word.starts_with("--")) {
      flags.has_jobserver =
          flags.has_jobserver || matches_any(word, {"--jobserver-auth=*", "--jobserver-fds=*"});
      flags.keeps_going = flags.keeps_going || word == "--keep-going";
      flags.only_asks = flags.only_asks || word == "--version" || word == "--help";
    } else if (word.starts_with('-') && read_make_cluster(word.substr(1), next, flags)) {
      ++at;
    }
  }
  return flags;
}

MakeFlags read_makeflags_variable(std::string_view value) {
  std::vector<Word> words = split_words(value, false);
  if (!words.empty() && !matches_any(words.front().text, {"-*", "*=*"})) {
    words.front().text.insert(0, "-");
  }
  return read_make_flags(words);
}

}  // namespace phaseprof
