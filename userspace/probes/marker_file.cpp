#include "probes/marker_file.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/toml_section.h"
#include "model/machine.h"
#include "model/rows.h"
#include "probes/name_globs.h"

namespace phaseprof {
namespace {

constexpr std::array<std::string_view, 4> kKinds = {"span", "mark", "end", "sampled"};
constexpr std::array<std::string_view, 3> kArgumentTypes = {"c_string", "go_string", "rust_str"};

std::string category_in(const Section& section) {
  return section.has("category")
             ? std::string(kCategories.at(section.choice("category", kCategories)))
             : "";
}

NameArgument parse_name_argument(const toml::node& node, const std::string& path) {
  const Section section(node, path, {"argument", "type"});
  const auto type = static_cast<NameArgument::Type>(section.choice("type", kArgumentTypes));
  const int64_t last = std::ssize(kCArguments) - (type == NameArgument::Type::kCString ? 0 : 1);
  const int64_t limit = type == NameArgument::Type::kGoString ? std::ssize(kGoArguments) - 1 : last;
  const int64_t number = section.number("argument", 1, limit, 0);
  return {type, static_cast<int>(number - 1)};
}

std::vector<std::string> tools_in(const Section& section, std::string_view key,
                                  const MarkerWarning& warn) {
  return checked_tool_globs(section.names(key), section.place(key), warn);
}

Marker parse_marker(const toml::node& node, const std::string& path, const MarkerWarning& warn) {
  const Section section(node, path,
                        {"kind", "binary", "symbol", "match", "name", "name_from", "category",
                         "tools", "follow_tail_calls", "optional", "only_go", "skip_if"});
  if (section.has("symbol") == section.has("match")) {
    throw Error(section.place() + ": a marker needs either 'symbol' or 'match'",
                "name one function with symbol, or several with the globs of match");
  }
  Marker marker{.kind = static_cast<MarkerKind>(section.choice("kind", kKinds)),
                .binary = checked_binary(section.name("binary"), directory_name(path),
                                         section.place("binary"), warn),
                .symbols = section.has("match") ? section.names("match")
                                                : std::vector{section.name("symbol")},
                .symbols_are_globs = section.has("match"),
                .name = printable(section.name("name")),
                .is_for_go_only = section.flag("only_go", false),
                .category = category_in(section),
                .tools = tools_in(section, "tools", warn),
                .follow_tail_calls = section.flag("follow_tail_calls", true),
                .is_optional = section.flag("optional", false),
                .origin = section.place()};
  if (marker.symbols.empty()) {
    throw section.bad_value("match", "give it at least one glob");
  }
  if (marker.name.empty()) {
    marker.name = printable(marker.symbols.front());
  }
  if (const toml::node* source = section.get("name_from")) {
    if (marker.kind != MarkerKind::kSpan && marker.kind != MarkerKind::kMark) {
      throw section.bad_value("name_from", "only a span or a mark can read its name");
    }
    marker.name_argument = parse_name_argument(*source, path);
  }
  if (section.has("skip_if")) {
    const Section skip = section.section("skip_if", {"argument", "has_bits"});
    if (!skip.has("argument") || !skip.has("has_bits")) {
      throw section.bad_value("skip_if", "write it like { argument = 1, has_bits = 4 }");
    }
    marker.skip = {static_cast<int>(skip.number("argument", 1, kCArguments.size(), 1) - 1),
                   static_cast<uint32_t>(skip.number("has_bits", 1, UINT32_MAX, 0))};
  }
  return marker;
}

ToolRule parse_tool(const toml::node& node, const std::string& path, const MarkerWarning& warn) {
  const Section section(node, path, {"names", "category", "phase"});
  for (const std::string_view key : {"names", "category"}) {
    if (!section.has(key)) {
      throw section.bad_value(key, "a tool needs its names and a category");
    }
  }
  if (section.names("names").empty()) {
    throw section.bad_value("names", "give it at least one name");
  }
  return {tools_in(section, "names", warn), category_in(section), printable(section.name("phase"))};
}

// A preset describes tools that may be absent or of any version, so all its markers are optional.
void apply_preset(const toml::node& node, const std::string& path, const MarkerWarning& warn,
                  MarkerSet& set) {
  const Section section(node, path,
                        {"name", "default", "programs", "paths", "tools", "shares_libraries"});
  if (!section.has("name")) {
    throw section.bad_value("name", "a preset needs a name");
  }
  set.presets.push_back({printable(section.name("name")), section.flag("default", true),
                         section.names("programs"), section.names("paths")});
  const std::vector<std::string> tools = tools_in(section, "tools", warn);
  for (Marker& marker : set.markers) {
    marker.preset = set.presets.back().name;
    marker.is_optional = true;
    marker.is_in_shared_library = section.flag("shares_libraries", false);
    if (marker.tools.empty()) {
      marker.tools = tools;
    }
  }
}

}  // namespace

MarkerSet parse_marker_file(std::string_view text, const std::string& path,
                            const MarkerWarning& warn) {
  const toml::table document = parse_toml(text, path);
  const Section top(document, path, {"marker", "tool", "preset"});
  MarkerSet set;
  for (const toml::node& node : top.tables("marker")) {
    set.markers.push_back(parse_marker(node, path, warn));
  }
  for (const toml::node& node : top.tables("tool")) {
    set.tools.push_back(parse_tool(node, path, warn));
  }
  if (const toml::node* preset = top.get("preset")) {
    apply_preset(*preset, path, warn, set);
  }
  return set;
}

MarkerSet read_marker_file(const std::string& path, const MarkerWarning& warn) {
  return parse_marker_file(read_toml_text(path), path, warn);
}

}  // namespace phaseprof
