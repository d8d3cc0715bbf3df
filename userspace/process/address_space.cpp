#include "process/address_space.h"

#include <algorithm>

#include "base/text.h"

namespace phaseprof {
namespace {

constexpr uint64_t kHugePageBytes = uint64_t{2} << 20;

bool is_anonymous(const MapEvent& event) {
  return event.inode.number == 0 ? !event.path.starts_with('[') || event.path.starts_with("[anon")
                                 : event.path.starts_with("/anon_hugepage") ||
                                       event.path.find("/libhugetlbfs.tmp.") != std::string::npos;
}

// To get huge pages, some programs replace their code with a copy in anonymous memory, which the
// file still describes. An executable is never unloaded, so anonymous code in its place is such a
// copy. A library may have been unloaded and its place reused by a JIT, so there only whole huge
// pages count.
bool is_copy_of_code(const MapEvent& event, const Mapping& old) {
  const bool is_huge = (event.start | event.end) % kHugePageBytes == 0;
  const bool is_within = old.start <= event.start && event.end <= old.end;
  return is_anonymous(event) && old.file->inode.number != 0 &&
         (old.file->version ? is_within || is_huge : is_within && is_huge);
}

// In /proc/PID/maps, such a copy shows as anonymous code that exactly fills a hole in a file.
bool fills_hole(const MapEvent& before, const MapEvent& code, const MapEvent& after) {
  return is_anonymous(code) && before.inode.number != 0 && before.inode == after.inode &&
         before.end == code.start && code.end == after.start &&
         raw(after.offset) - raw(before.offset) == after.start - before.start;
}

}  // namespace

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
  if (last - first == 1 && is_copy_of_code(event, *first)) {
    return;
  }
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
  std::vector<size_t> executable;
  for (const std::string_view line : split(text, '\n')) {
    // start-end permissions offset major:minor inode path
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 5) {
      continue;
    }
    if (fields[1].find('x') != std::string_view::npos) {
      executable.push_back(events.size());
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
  std::vector<MapEvent> code;
  for (const size_t at : executable) {
    MapEvent& event = code.emplace_back(events[at]);
    if (at > 0 && at + 1 < events.size() && fills_hole(events[at - 1], event, events[at + 1])) {
      const MapEvent& before = events[at - 1];
      event = {event.start, event.end, FileOffset{raw(before.offset) + event.start - before.start},
               before.inode, before.path};
    }
  }
  return code;
}

}  // namespace phaseprof
