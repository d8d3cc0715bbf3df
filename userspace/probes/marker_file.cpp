#include "probes/marker_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "model/registers.h"
#include "model/rows.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxFileBytes = size_t{1} << 20;
constexpr std::array<std::string_view, 4> kKinds = {"span", "mark", "end", "sampled"};
constexpr std::array<std::string_view, 3> kArgumentTypes = {"c_string", "go_string", "rust_str"};

// One TOML table, whose every fault is reported with its file and line.
class Section {
 public:
  Section(const toml::node& node, const std::string& path,
          std::initializer_list<std::string_view> keys)
      : path_(path), node_(node), table_(node.as_table()) {
    if (table_ == nullptr) {
      throw Error(place() + ": this must be a table",
                  fmt::format("give it the keys {}", fmt::join(keys, ", ")));
    }
    for (const auto& [key, value] : *table_) {
      if (std::ranges::count(keys, key.str()) == 0) {
        throw Error(fmt::format("{}: unknown key '{}'", place(key.str()), printable(key.str())),
                    fmt::format("the keys here are {}", fmt::join(keys, ", ")));
      }
    }
  }

  std::string place(std::string_view key = {}) const {
    const toml::node* node = table_ != nullptr && has(key) ? get(key) : &node_;
    return fmt::format("{}:{}", printable(path_), node->source().begin.line);
  }

  const toml::node* get(std::string_view key) const { return table_->get(key); }
  bool has(std::string_view key) const { return get(key) != nullptr; }

  Error bad_value(std::string_view key, const std::string& remedy) const {
    return {
        fmt::format("{}: '{}' {}", place(key), key, has(key) ? "has a bad value" : "is missing"),
        remedy};
  }

  std::string text(std::string_view key) const {
    std::string value = has(key) ? get(key)->value_or(std::string()) : "";
    if (has(key) && value.empty()) {
      throw bad_value(key, "give it some text in quotes");
    }
    return value;
  }

  std::vector<std::string> texts(std::string_view key) const {
    if (!has(key) || get(key)->is_string()) {
      return has(key) ? std::vector{text(key)} : std::vector<std::string>();
    }
    const toml::array* array = get(key)->as_array();
    if (array == nullptr || !array->is_homogeneous(toml::node_type::string)) {
      throw bad_value(key, R"(give it a text or a list such as ["a", "b"])");
    }
    std::vector<std::string> values;
    for (const toml::node& element : *array) {
      values.push_back(element.value_or(std::string()));
    }
    return values;
  }

  bool flag(std::string_view key, bool otherwise) const {
    if (has(key) && !get(key)->is_boolean()) {
      throw bad_value(key, "write true or false, without quotes");
    }
    return has(key) ? get(key)->value_or(otherwise) : otherwise;
  }

  // The value's index among the choices, and 0 if it is absent.
  size_t choice(std::string_view key, std::span<const std::string_view> choices) const {
    const auto found =
        has(key) ? std::ranges::find(choices, get(key)->value_or(std::string())) : choices.begin();
    if (found == choices.end()) {
      throw bad_value(key, fmt::format("choose one of {}", fmt::join(choices, ", ")));
    }
    return found - choices.begin();
  }

  std::string category() const {
    return has("category") ? std::string(kCategories.at(choice("category", kCategories))) : "";
  }

  const toml::array& tables(std::string_view key) const {
    static const toml::array none;
    if (has(key) && !get(key)->is_array()) {
      throw bad_value(key, fmt::format("start each with [[{}]], in double brackets", key));
    }
    return has(key) ? *get(key)->as_array() : none;
  }

 private:
  const std::string& path_;
  const toml::node& node_;
  const toml::table* table_;
};

NameArgument parse_name_argument(const toml::node& node, const std::string& path) {
  const Section section(node, path, {"argument", "type"});
  const auto type = static_cast<NameArgument::Type>(section.choice("type", kArgumentTypes));
  const int64_t last = std::ssize(kCArguments) - (type == NameArgument::Type::kCString ? 0 : 1);
  const int64_t limit = type == NameArgument::Type::kGoString ? std::ssize(kGoArguments) - 1 : last;
  const int64_t number =
      section.has("argument") ? section.get("argument")->value_exact<int64_t>().value_or(0) : 0;
  if (number < 1 || number > limit) {
    throw section.bad_value("argument",
                            fmt::format("count the argument registers from 1 to {}", limit));
  }
  return {type, static_cast<int>(number - 1)};
}

Marker parse_marker(const toml::node& node, const std::string& path) {
  const Section section(node, path,
                        {"kind", "binary", "symbol", "match", "name", "name_from", "category",
                         "tools", "follow_tail_calls", "optional"});
  if (section.has("symbol") == section.has("match")) {
    throw Error(section.place() + ": a marker needs either 'symbol' or 'match'",
                "name one function with symbol, or several with the globs of match");
  }
  Marker marker{.kind = static_cast<MarkerKind>(section.choice("kind", kKinds)),
                .binary = section.text("binary"),
                .symbols = section.has("match") ? section.texts("match")
                                                : std::vector{section.text("symbol")},
                .symbols_are_globs = section.has("match"),
                .name = printable(section.text("name")),
                .category = section.category(),
                .tools = section.texts("tools"),
                .follow_tail_calls = section.flag("follow_tail_calls", true),
                .is_optional = section.flag("optional", false),
                .origin = section.place()};
  if (marker.name.empty()) {
    marker.name = printable(marker.symbols.front());
  }
  if (marker.binary.find('/') != std::string::npos && !marker.binary.starts_with('/')) {
    marker.binary = directory_name(path) + "/" + marker.binary;
  }
  if (const toml::node* source = section.get("name_from")) {
    if (marker.kind != MarkerKind::kSpan && marker.kind != MarkerKind::kMark) {
      throw section.bad_value("name_from", "only a span or a mark can read its name");
    }
    marker.name_argument = parse_name_argument(*source, path);
  }
  return marker;
}

ToolRule parse_tool(const toml::node& node, const std::string& path) {
  const Section section(node, path, {"names", "category", "phase"});
  for (const std::string_view key : {"names", "category"}) {
    if (!section.has(key)) {
      throw section.bad_value(key, "a tool needs its names and a category");
    }
  }
  return {section.texts("names"), section.category(), printable(section.text("phase"))};
}

// A preset describes tools that may be absent or of any version, so all its markers are optional.
void apply_preset(const toml::node& node, const std::string& path, MarkerSet& set) {
  const Section section(node, path, {"name", "default", "programs", "paths", "tools"});
  if (!section.has("name")) {
    throw section.bad_value("name", "a preset needs a name");
  }
  set.presets.push_back({printable(section.text("name")), section.flag("default", true),
                         section.texts("programs"), section.texts("paths")});
  for (Marker& marker : set.markers) {
    marker.preset = set.presets.back().name;
    marker.is_optional = true;
    if (marker.tools.empty()) {
      marker.tools = section.texts("tools");
    }
  }
}

}  // namespace

MarkerSet parse_marker_file(std::string_view text, const std::string& path) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw Error(printable(path) + ":1: the file is UTF-16", "save it as UTF-8");
  }
  toml::table document;
  try {
    document = toml::parse(text, path);
  } catch (const toml::parse_error& fault) {
    throw Error(fmt::format("{}:{}: {}", printable(path), fault.source().begin.line,
                            printable(fault.description())),
                "mend the TOML there");
  }
  const Section top(document, path, {"marker", "tool", "preset"});
  MarkerSet set;
  for (const toml::node& node : top.tables("marker")) {
    set.markers.push_back(parse_marker(node, path));
  }
  for (const toml::node& node : top.tables("tool")) {
    set.tools.push_back(parse_tool(node, path));
  }
  if (const toml::node* preset = top.get("preset")) {
    apply_preset(*preset, path, set);
  }
  return set;
}

MarkerSet read_marker_file(const std::string& path) {
  const Fd file = open_file(path, O_RDONLY);
  struct stat status {};
  if (!file || (fstat(file.get(), &status) == 0 && S_ISDIR(status.st_mode))) {
    throw system_error("cannot read the marker file '" + printable(path) + "'",
                       file ? EISDIR : errno);
  }
  const std::string text = read_rest(file.get(), kMaxFileBytes + 1);
  if (text.size() > kMaxFileBytes) {
    throw Error("the marker file '" + printable(path) + "' is larger than 1 MiB", "check the path");
  }
  return parse_marker_file(text, path);
}

}  // namespace phaseprof
