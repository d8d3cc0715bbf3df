#include "base/toml_section.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

#include "base/fd.h"
#include "base/text.h"

namespace phaseprof {

std::string read_toml_text(const std::string& path) {
  constexpr size_t kMaxFileBytes = size_t{1} << 20;
  const Fd file = open_file(path, O_RDONLY);
  if (!file || S_ISDIR(status_of(file).st_mode)) {
    throw system_error("cannot read '" + printable(path) + "'", file ? EISDIR : errno);
  }
  std::string text = read_rest(file.get(), kMaxFileBytes + 1);
  if (text.size() > kMaxFileBytes) {
    throw Error("'" + printable(path) + "' is larger than 1 MiB", "check the path");
  }
  return text;
}

toml::table parse_toml(std::string_view text, const std::string& path) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw Error(printable(path) + ":1: the file is UTF-16", "save it as UTF-8");
  }
  try {
    return toml::parse(text, path);
  } catch (const toml::parse_error& fault) {
    throw Error(fmt::format("{}:{}: {}", printable(path), fault.source().begin.line,
                            printable(fault.description())),
                "mend the TOML there");
  }
}

Section::Section(const toml::node& node, const std::string& path,
                 std::initializer_list<std::string_view> keys)
    : path_(path), node_(node), table_(node.as_table()) {
  if (table_ == nullptr) {
    throw Error(place() + ": this must be a table", "start it with its name in brackets");
  }
  for (const auto& [key, value] : *table_) {
    if (!std::empty(keys) && std::ranges::count(keys, key.str()) == 0) {
      throw Error(fmt::format("{}: unknown key '{}'", place(key.str()), printable(key.str())),
                  fmt::format("the keys here are {}", fmt::join(keys, ", ")));
    }
  }
}

std::string Section::place(std::string_view key) const {
  const toml::node* node = table_ != nullptr && has(key) ? get(key) : &node_;
  return fmt::format("{}:{}", printable(path_), node->source().begin.line);
}

std::vector<std::string> Section::keys() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : *table_) {
    keys.emplace_back(key.str());
  }
  return keys;
}

Error Section::bad_value(std::string_view key, const std::string& remedy) const {
  return {fmt::format("{}: '{}' {}", place(key), printable(key),
                      has(key) ? "has a bad value" : "is missing"),
          remedy};
}

std::string Section::text(std::string_view key) const {
  std::string value = has(key) ? get(key)->value_or(std::string()) : "";
  if (has(key) && value.empty()) {
    throw bad_value(key, "give it some text in quotes");
  }
  return value;
}

std::vector<std::string> Section::texts(std::string_view key) const {
  if (!has(key) || get(key)->is_string()) {
    return has(key) ? std::vector{text(key)} : std::vector<std::string>();
  }
  const toml::array* array = get(key)->as_array();
  if (array == nullptr || (!array->empty() && !array->is_homogeneous(toml::node_type::string))) {
    throw bad_value(key, R"(give it a text or a list such as ["a", "b"])");
  }
  std::vector<std::string> values;
  for (const toml::node& element : *array) {
    values.push_back(element.value_or(std::string()));
  }
  return values;
}

std::string Section::name(std::string_view key) const {
  return text(key).empty() ? "" : names(key).front();
}

std::vector<std::string> Section::names(std::string_view key) const {
  std::vector<std::string> values = texts(key);
  for (std::string& value : values) {
    value = std::string(absl::StripAsciiWhitespace(value));
  }
  if (std::erase(values, "") != 0 && values.empty()) {
    throw bad_value(key, "give it some text other than spaces");
  }
  return values;
}

const toml::array& Section::tables(std::string_view key) const {
  static const toml::array none;
  if (has(key) && !get(key)->is_array()) {
    throw bad_value(key, fmt::format("start each with [[{}]], in double brackets", key));
  }
  return has(key) ? *get(key)->as_array() : none;
}

Section Section::section(std::string_view key, std::initializer_list<std::string_view> keys) const {
  static const toml::table none;
  return {has(key) ? *get(key) : none, path_, keys};
}

bool Section::flag(std::string_view key, bool otherwise) const {
  if (has(key) && !get(key)->is_boolean()) {
    throw bad_value(key, "write true or false, without quotes");
  }
  return has(key) ? get(key)->value_or(otherwise) : otherwise;
}

int64_t Section::number(std::string_view key, int64_t least, int64_t most,
                        int64_t otherwise) const {
  const std::optional<int64_t> value = has(key) ? get(key)->value_exact<int64_t>() : otherwise;
  if (!value || *value < least || *value > most) {
    throw bad_value(key, fmt::format("give a whole number from {} to {}", least, most));
  }
  return *value;
}

size_t Section::choice(std::string_view key, std::span<const std::string_view> choices) const {
  const auto found =
      has(key) ? std::ranges::find(choices, get(key)->value_or(std::string())) : choices.begin();
  if (found == choices.end()) {
    throw bad_value(key, fmt::format("choose one of {}", fmt::join(choices, ", ")));
  }
  return found - choices.begin();
}

}  // namespace phaseprof
