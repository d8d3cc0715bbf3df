#include "naming/perf_map.h"

#include <fmt/format.h>

#include "base/deadline.h"
#include "base/text.h"
#include "files/contents.h"

namespace phaseprof {
namespace {

std::optional<uint64_t> take_hexadecimal(std::string_view& line) {
  const size_t space = line.find(' ');
  if (space == std::string_view::npos) {
    return std::nullopt;
  }
  std::string_view word = line.substr(0, space);
  line.remove_prefix(space + 1);
  word.remove_prefix(word.starts_with("0x") ? 2 : 0);
  return parse_number(word, 16);
}

}  // namespace

bool PerfMap::refresh(const LookupContext& lookup_context) {
  const std::optional<Fd> file =
      try_open_as_target(lookup_context, fmt::format("/tmp/perf-{}.map", lookup_context.own_pid));
  const std::optional<FileIdentity> identity = file ? try_identify(*file) : std::nullopt;
  if (!file || !identity) {
    return false;
  }
  // Any user can create a file of this name in /tmp, so trust only the process's user and root.
  const uid_t owner = identity->status.st_uid;
  if (!*file || (owner != lookup_context.uid && owner != 0)) {
    return true;
  }
  const auto bytes = try_read(*file, bytes_read_, kMaxBytes - bytes_read_);
  if (!bytes) {
    return false;
  }
  std::string text(bytes->begin(), bytes->end());
  text.resize(text.rfind('\n') + 1);
  bytes_read_ += text.size();
  for (const std::string_view line : split(text, '\n')) {
    add_line(line);
  }
  return true;
}

void PerfMap::add_line(std::string_view line) {
  const std::optional<uint64_t> start = take_hexadecimal(line);
  const std::optional<uint64_t> size = take_hexadecimal(line);
  line.remove_suffix(line.ends_with('\r') ? 1 : 0);
  if (!start || !size || *start + *size <= *start || line.empty()) {
    return;
  }
  auto first = entries_.lower_bound(*start);
  if (first != entries_.begin() && std::prev(first)->second.end > *start) {
    --first;
  }
  entries_.erase(first, entries_.lower_bound(*start + *size));
  entries_[*start] = {*start + *size, std::string(line)};
}

const std::string* PerfMap::find(uint64_t address) const {
  const auto after = entries_.upper_bound(address);
  if (after == entries_.begin() || std::prev(after)->second.end <= address) {
    return nullptr;
  }
  return &std::prev(after)->second.name;
}

}  // namespace phaseprof
