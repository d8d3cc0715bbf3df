#include "naming/perf_map.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/deadline.h"
#include "base/text.h"
#include "files/contents.h"

namespace phaseprof {
namespace {

constexpr size_t kComparedBytes = 256;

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
  const auto last = try_read(*file, bytes_read_ - last_bytes_.size(), last_bytes_.size());
  if (!last) {
    return false;
  }
  if (std::string(last->begin(), last->end()) != last_bytes_) {
    bytes_read_ = 0;
    last_bytes_.clear();
  }
  const uint64_t size = std::clamp<uint64_t>(identity->status.st_size, bytes_read_, kMaxBytes);
  const auto bytes = try_read(*file, bytes_read_, size - bytes_read_);
  if (!bytes) {
    return false;
  }
  std::string text(bytes->begin(), bytes->end());
  text.resize(text.rfind('\n') + 1);
  bytes_read_ += text.size();
  if (!text.empty()) {
    last_bytes_ = text.substr(text.size() - std::min(text.size(), kComparedBytes));
  }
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
  ++lines_added_;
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
