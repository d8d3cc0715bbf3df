#include "unwind_tables/frame_table.h"

#include <dwarf.h>

#include <algorithm>
#include <string>

#include "base/byte_reader.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxIndexEntries = size_t{4} << 20;
constexpr size_t kMaxScannedBytes = size_t{64} << 20;
constexpr size_t kMaxRecordBytes = size_t{256} << 10;
constexpr size_t kMaxCommonBytes = 1024;
constexpr size_t kMaxCommons = 4096;
constexpr size_t kUsualRecordBytes = 256;
constexpr size_t kLengthBytes = 4;

// Reads a pointer in a DW_EH_PE encoding. `address` is the ELF address of the reader's first byte.
uint64_t read_pointer(ByteReader& reader, uint8_t encoding, uint64_t address) {
  const uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? address + reader.position() : 0;
  switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return base + reader.read<uint64_t>();
    case DW_EH_PE_udata4:
      return base + reader.read<uint32_t>();
    case DW_EH_PE_sdata4:
      return base + reader.read<int32_t>();
    case DW_EH_PE_udata2:
      return base + reader.read<uint16_t>();
    case DW_EH_PE_sdata2:
      return base + reader.read<int16_t>();
    case DW_EH_PE_uleb128:
      return base + reader.read_uleb();
    case DW_EH_PE_sleb128:
      return base + reader.read_sleb();
    default:
      reader.fail();
      return 0;
  }
}

bool read_augmentation(const std::string& letters, ByteReader data, CommonFrameInfo& common) {
  for (const char letter : letters.substr(1)) {
    if (letter == 'R') {
      common.pointer_encoding = data.read<uint8_t>();
    } else if (letter == 'P') {
      read_pointer(data, data.read<uint8_t>(), 0);
    } else if (letter == 'L') {
      common.has_landing_pads = data.read<uint8_t>() != DW_EH_PE_omit;
    } else if (letter == 'S') {
      common.is_signal_frame = true;
    }
  }
  return data.ok();
}

std::optional<CommonFrameInfo> parse_common(std::span<const uint8_t> record, uint32_t expected_id) {
  ByteReader reader(record);
  reader.take(kLengthBytes);
  const auto id = reader.read<uint32_t>();
  const auto version = reader.read<uint8_t>();
  std::string letters;
  while (const auto letter = reader.read<char>()) {
    letters += letter;
  }
  if (version >= 4) {
    reader.take(2);  // The sizes of an address and of a segment selector.
  }
  CommonFrameInfo common;
  common.code_factor = reader.read_uleb();
  common.data_factor = reader.read_sleb();
  const uint64_t return_register = version == 1 ? reader.read<uint8_t>() : reader.read_uleb();
  common.has_augmentation = letters.starts_with('z');
  const bool understood =
      common.has_augmentation
          ? read_augmentation(letters, ByteReader(reader.take(reader.read_uleb())), common)
          : letters.empty();
  const std::span<const uint8_t> instructions = reader.rest();
  if (!understood || !reader.ok() || id != expected_id || return_register >= kRegisterCount ||
      record.size() > kMaxCommonBytes) {
    return std::nullopt;
  }
  common.return_register = return_register;
  common.instructions.assign(instructions.begin(), instructions.end());
  return common;
}

}  // namespace

FrameTable::FrameTable(const ByteSource& file, ElfLayout layout)
    : file_(file),
      layout_(std::move(layout)),
      eh_frame_{layout_.eh_frame},
      debug_frame_{layout_.debug_frame, true} {}

std::optional<FunctionFrameInfo> FrameTable::find(ElfAddress address) {
  if (!layout_.is_64_bit) {
    return std::nullopt;
  }
  std::optional<FunctionFrameInfo> function = find_in(eh_frame_, raw(address));
  return function ? std::move(function) : find_in(debug_frame_, raw(address));
}

std::optional<FunctionFrameInfo> FrameTable::find_in(Section& section, uint64_t address) {
  if (!section.indexed && (section.is_debug_frame || !load_index(section))) {
    build_index(section);
  }
  section.indexed = true;
  std::optional<FunctionFrameInfo> function = last_indexed_before(section, address);
  // A function that compiles to nothing has an empty entry at the address of the next function. The
  // linker's index may then list that one in place of the real entry, as lld's does.
  if (function && function->size == 0 && !section.is_scanned) {
    build_index(section);
    function = last_indexed_before(section, address);
  }
  return function && address - function->start < function->size ? function : std::nullopt;
}

std::optional<FunctionFrameInfo> FrameTable::last_indexed_before(const Section& section,
                                                                 uint64_t address) {
  const auto wanted = static_cast<int64_t>(address - section.start_base);
  const auto after = std::ranges::upper_bound(section.index, wanted, {}, &IndexEntry::start);
  if (after == section.index.begin()) {
    return std::nullopt;
  }
  const uint64_t position = section.record_base + std::prev(after)->record;
  return parse_function(section, position, read_record(section, position));
}

// Loads the linker's sorted index from .eh_frame_hdr. Returns false if there is no usable one.
bool FrameTable::load_index(Section& section) {
  const Extent& header = layout_.eh_frame_header;
  const std::vector<uint8_t> head = file_.read(header.offset, 20);
  ByteReader reader(head);
  const auto [version, frame_encoding, count_encoding, table_encoding] =
      reader.read<std::array<uint8_t, 4>>();
  const uint64_t frames = read_pointer(reader, frame_encoding, header.address);
  const std::optional<FileOffset> offset = to_offset(layout_, ElfAddress{frames});
  const uint64_t count = read_pointer(reader, count_encoding, header.address);
  if (header.size == 0 || !reader.ok() || !offset || version != 1 ||
      table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
      count > std::min(kMaxIndexEntries, header.size / sizeof(IndexEntry))) {
    return false;
  }
  if (section.extent.address != frames) {
    section.extent = {raw(*offset), frames, layout_.file_size - raw(*offset)};
  }
  section.start_base = header.address;
  section.record_base = header.address - frames;
  section.index.resize(count);
  file_.read_into(header.offset + reader.position(),
                  {reinterpret_cast<uint8_t*>(section.index.data()), count * sizeof(IndexEntry)});
  return true;
}

// Builds an index by scanning the section. Static executables may lack .eh_frame_hdr, and
// .debug_frame never has an index.
void FrameTable::build_index(Section& section) {
  const std::vector<uint8_t> bytes =
      file_.read(section.extent.offset, std::min(section.extent.size, kMaxScannedBytes));
  scanned_bytes_ += bytes.size();
  section.is_scanned = true;
  section.start_base = layout_.segments.empty() ? 0 : layout_.segments.front().address;
  section.record_base = 0;
  section.index.clear();
  // Without a section header, only the terminator shows where the section ends.
  const bool has_known_end = section.is_debug_frame || layout_.eh_frame.size != 0;
  ByteReader reader(bytes);
  while (!reader.at_end() && section.index.size() < kMaxIndexEntries) {
    const size_t position = reader.position();
    const size_t length = reader.take(reader.read<uint32_t>()).size();
    if (length == 0 && !has_known_end) {
      break;
    }
    if (length == 0) {
      continue;
    }
    const auto function = parse_function(section, position,
                                         std::span(bytes).subspan(position, length + kLengthBytes));
    if (function && function->size != 0) {
      section.index.push_back({static_cast<int32_t>(function->start - section.start_base),
                               static_cast<int32_t>(position)});
    }
  }
  std::ranges::sort(section.index, {}, &IndexEntry::start);
}

std::vector<uint8_t> FrameTable::read_record(const Section& section, uint64_t position) const {
  const uint64_t offset = section.extent.offset + position;
  std::vector<uint8_t> bytes = file_.read(offset, kUsualRecordBytes);
  const size_t size = kLengthBytes + ByteReader(bytes).read<uint32_t>();
  if (size > kMaxRecordBytes) {
    return {};
  }
  if (size > bytes.size()) {
    return file_.read(offset, size);
  }
  bytes.resize(size);
  return bytes;
}

std::optional<FunctionFrameInfo> FrameTable::parse_function(const Section& section,
                                                            uint64_t position,
                                                            std::span<const uint8_t> record) {
  ByteReader reader(record);
  reader.take(kLengthBytes);
  const auto link = reader.read<uint32_t>();
  if (!reader.ok() || link == (section.is_debug_frame ? UINT32_MAX : 0)) {
    return std::nullopt;
  }
  FunctionFrameInfo function;
  function.common =
      common_at(section, section.is_debug_frame ? link : position + kLengthBytes - link);
  if (function.common == nullptr) {
    return std::nullopt;
  }
  const uint8_t encoding = function.common->pointer_encoding;
  function.start = read_pointer(reader, encoding, section.extent.address + position);
  function.size = read_pointer(reader, encoding & 0x0f, 0);
  if (function.common->has_augmentation) {
    reader.take(reader.read_uleb());
  }
  const std::span<const uint8_t> instructions = reader.rest();
  function.instructions.assign(instructions.begin(), instructions.end());
  return reader.ok() ? std::optional(std::move(function)) : std::nullopt;
}

const CommonFrameInfo* FrameTable::common_at(const Section& section, uint64_t position) {
  auto found = commons_.find(section.extent.offset + position);
  if (found == commons_.end()) {
    if (commons_.size() >= kMaxCommons) {
      return nullptr;
    }
    auto common =
        parse_common(read_record(section, position), section.is_debug_frame ? UINT32_MAX : 0);
    found = commons_.emplace(section.extent.offset + position, std::move(common)).first;
  }
  const std::optional<CommonFrameInfo>& common = found->second;
  return common ? &*common : nullptr;
}

}  // namespace phaseprof
