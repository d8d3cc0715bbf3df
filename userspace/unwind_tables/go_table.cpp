#include "unwind_tables/go_table.h"

#include <algorithm>

#include "base/byte_reader.h"

namespace phaseprof {
namespace {

constexpr uint32_t kMagicGo118 = 0xfffffff0;
constexpr uint32_t kMagicGo120 = 0xfffffff1;
constexpr size_t kMaxFunctions = size_t{4} << 20;
constexpr size_t kMaxNameBytes = 1024;
constexpr size_t kMaxValueTableBytes = 4096;
constexpr size_t kRecordBytes = 44;
constexpr uint8_t kTopFrame = 1;
constexpr uint8_t kWritesStackPointer = 2;

struct Header {
  uint32_t magic;
  uint16_t padding;
  uint8_t instruction_quantum;
  uint8_t pointer_bytes;
  uint64_t function_count;
  uint64_t file_count;
  uint64_t text;
  uint64_t names;
  uint64_t units;
  uint64_t files;
  uint64_t value_tables;
  uint64_t records;
};

// Returns the address where the Go code starts. From Go 1.26 this is in the module data and no
// longer in the header. The start of .text is the last resort, because an external linker puts C
// code first.
uint64_t text_start(const ByteSource& file, const ElfLayout& layout, const Header& header) {
  constexpr uint64_t kModuleTextField = 176;
  uint64_t text = header.text;
  if (text == 0 && layout.go_module.size > kModuleTextField) {
    const auto field = file.read(layout.go_module.offset + kModuleTextField, 8);
    text = ByteReader(field).read<uint64_t>();
  }
  return text != 0 ? text : layout.text.address;
}

UnwindRule::Kind kind_of_go_function(std::string_view name, bool writes_stack_pointer) {
  using enum UnwindRule::Kind;
  if (writes_stack_pointer) {
    return name == "runtime.systemstack"  ? kGoToScheduler
           : name == "runtime.asmcgocall" ? kGoToC
                                          : kGoStackSwitch;
  }
  return name == "runtime.asyncPreempt" ? kGoInterrupt : name == "crosscall2" ? kGoFromC : kGo;
}

}  // namespace

std::optional<GoTable> GoTable::open(const ByteSource& file, const ElfLayout& layout) {
  if (layout.go_table.size < sizeof(Header)) {
    return std::nullopt;
  }
  const auto head = file.read(layout.go_table.offset, sizeof(Header));
  const auto header = ByteReader(head).read<Header>();
  if ((header.magic != kMagicGo118 && header.magic != kMagicGo120) ||
      header.pointer_bytes != kWordBytes ||
      header.function_count > std::min(kMaxFunctions, layout.go_table.size / kRecordBytes)) {
    return std::nullopt;
  }
  GoTable table;
  table.file_ = file;
  table.table_ = layout.go_table;
  table.text_ = text_start(file, layout, header);
  table.instruction_quantum_ = header.instruction_quantum;
  table.names_ = header.names;
  table.value_tables_ = header.value_tables;
  table.records_ = header.records;
  table.flags_position_ = header.magic == kMagicGo118 ? 37 : 41;
  table.index_.resize(header.function_count + 1);
  file.read_into(
      table.table_.offset + header.records,
      {reinterpret_cast<uint8_t*>(table.index_.data()), table.index_.size() * sizeof(IndexEntry)});
  return table;
}

// `read(position, count)` must return up to `count` bytes of the table.
template <typename Read>
GoTable::Function GoTable::function_at(size_t index, const Read& read) const {
  Function function;
  function.start = text_ + index_[index].start;
  function.size = index_[index + 1].start - index_[index].start;
  const auto record = read(records_ + index_[index].record, kRecordBytes);
  ByteReader reader(record);
  reader.seek(4);
  const auto name = read(names_ + reader.read<uint32_t>(), kMaxNameBytes);
  function.name.assign(name.begin(), std::ranges::find(name, 0));
  reader.seek(16);
  function.frame_size_table = reader.read<uint32_t>();
  reader.seek(flags_position_);
  function.flags = reader.read<uint8_t>();
  return function;
}

std::optional<GoTable::Function> GoTable::find(ElfAddress address) const {
  const auto after = std::ranges::upper_bound(index_, raw(address) - text_, {}, &IndexEntry::start);
  if (after == index_.begin() || after == index_.end()) {
    return std::nullopt;
  }
  return function_at(after - index_.begin() - 1, [this](uint64_t position, size_t count) {
    return file_.read(table_.offset + position, count);
  });
}

std::vector<GoTable::Function> GoTable::functions() const {
  // Names come first in the table and records last; the large middle is not needed.
  const auto read_part = [this](uint64_t from, uint64_t to) {
    from = std::min(from, table_.size);
    return file_.read(table_.offset + from, std::clamp(to, from, table_.size) - from);
  };
  const std::vector<uint8_t> front = read_part(0, value_tables_);
  const std::vector<uint8_t> back = read_part(records_, table_.size);
  const auto read = [&](uint64_t position, size_t count) {
    std::span<const uint8_t> part = position < records_ ? front : back;
    part =
        part.subspan(std::min(position < records_ ? position : position - records_, part.size()));
    return part.first(std::min(count, part.size()));
  };
  std::vector<Function> all;
  all.reserve(index_.size());
  for (size_t index = 0; index + 1 < index_.size(); ++index) {
    all.push_back(function_at(index, read));
  }
  return all;
}

UnwindRule GoTable::rule_at(const Function& function, ElfAddress address) const {
  UnwindRule rule;
  // mcall and morestack start a new call chain on the scheduler's stack, and the frame pointer that
  // they leave is stale.
  if ((function.flags & kTopFrame) != 0 || function.name == "runtime.mcall" ||
      function.name == "runtime.morestack") {
    rule.kind = UnwindRule::Kind::kOutermost;
    return rule;
  }
  rule.kind = UnwindRule::Kind::kGoStackSwitch;
  if (function.frame_size_table == 0) {
    return rule;
  }
  const auto bytes =
      file_.read(table_.offset + value_tables_ + function.frame_size_table, kMaxValueTableBytes);
  ByteReader reader(bytes);
  uint64_t frame_bytes = -1;
  for (uint64_t end = function.start; end <= raw(address);) {
    const uint64_t zigzag = reader.read_uleb();
    if (!reader.ok() || (zigzag == 0 && end != function.start)) {
      return rule;
    }
    frame_bytes += (zigzag >> 1) ^ -(zigzag & 1);
    end += reader.read_uleb() * instruction_quantum_;
  }
  rule.kind = kind_of_go_function(function.name, (function.flags & kWritesStackPointer) != 0);
  rule.cfa = {RegisterRule::Kind::kInRegister, 0, kStackPointer,
              static_cast<int32_t>(frame_bytes + kPushedByCall)};
  return rule;
}

}  // namespace phaseprof
