#include "process/address_space.h"

#include <algorithm>

#include "base/text.h"

namespace phaseprof {

void AddressSpace::map(MapEvent event, Nanos time) {
  constexpr std::string_view kDeleted = " (deleted)";
  if (event.start >= event.end) {
    return;
  }
  if (event.path.ends_with(kDeleted)) {
    event.path.resize(event.path.size() - kDeleted.size());
  }
  const auto first = std::ranges::upper_bound(mappings_, event.start, {}, &Mapping::end);
  const auto last = std::ranges::lower_bound(mappings_, event.end, {}, &Mapping::start);
  std::vector<Mapping> replacement;
  if (first != last && first->start < event.start) {
    replacement.push_back({first->start, event.start, first->offset, first->file});
  }
  replacement.push_back(
      {event.start, event.end, event.offset,
       std::make_shared<MappedFile>(MappedFile{event.inode, std::move(event.path), time})});
  if (first != last && std::prev(last)->end > event.end) {
    const Mapping& cut = *std::prev(last);
    replacement.push_back({event.end, cut.end, cut.offset_of(event.end), cut.file});
  }
  mappings_.insert(mappings_.erase(first, last), replacement.begin(), replacement.end());
  if (mappings_.size() > kMaxMappings) {
    drop_oldest();
  }
}

void AddressSpace::drop_oldest() {
  std::ranges::sort(mappings_, std::greater(), [](const Mapping& mapping) {
    return std::pair(mapping.file->inode.number != 0, mapping.file->mapped_at);
  });
  mappings_.resize(kMaxMappings * 3 / 4);
  std::ranges::sort(mappings_, {}, &Mapping::start);
}

const Mapping* AddressSpace::find(uint64_t address) const {
  const auto found = std::ranges::upper_bound(mappings_, address, {}, &Mapping::end);
  return found != mappings_.end() && found->holds(address) ? &*found : nullptr;
}

MappedFile* AddressSpace::find_file(uint64_t inode) const {
  const auto found = std::ranges::find_if(mappings_, [inode](const Mapping& mapping) {
    return inode != 0 && is_same_inode(mapping.file->inode.number, inode);
  });
  return found == mappings_.end() ? nullptr : found->file.get();
}

std::vector<MapEvent> parse_maps(std::string_view text) {
  std::vector<MapEvent> events;
  for (const std::string_view line : split(text, '\n')) {
    // start-end permissions offset major:minor inode path
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 5 || fields[1].find('x') == std::string_view::npos) {
      continue;
    }
    const auto halves = [](std::string_view field, char separator) {
      const size_t middle = field.find(separator);
      return std::pair(parse_number(field.substr(0, middle), 16).value_or(0),
                       parse_number(field.substr(middle + 1), 16).value_or(0));
    };
    const auto [start, end] = halves(fields[0], '-');
    const auto [major, minor] = halves(fields[3], ':');
    events.push_back(
        {start, end, FileOffset{parse_number(fields[2], 16).value_or(0)},
         Inode{kernel_device(major, minor), parse_number(fields[4]).value_or(0)},
         std::string(fields.size() > 5 ? line.substr(fields[5].data() - line.data()) : "")});
  }
  return events;
}

}  // namespace phaseprof
