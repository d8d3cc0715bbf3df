#include "runtimes/hotspot/jvm_layout.h"

#include <fmt/format.h>

#include <map>

#include "base/error.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxTableEntries = 4096;
constexpr int kMaxCodeHeaps = 8;

// "Type::field" gives a field's offset, or its address if it is static. "Type" gives its size.
std::map<std::string, uint64_t> read_jvm_tables(JvmMemory& memory,
                                                const HotSpotAddresses& symbols) {
  HotSpotAddresses value{};
  std::ranges::transform(symbols, value.begin(), [&](uint64_t at) { return memory.word(at); });
  std::map<std::string, uint64_t> table;
  for (size_t at = 0; at < kMaxTableEntries; ++at) {
    const uint64_t entry = value[kFieldTable] + at * value[kFieldStride];
    const uint64_t type = memory.word(entry + value[kFieldTypeName]);
    if (type == 0) {
      break;
    }
    const bool is_static = memory.read<int32_t>(entry + value[kFieldIsStatic]) != 0;
    table[memory.text(type) + "::" + memory.text(memory.word(entry + value[kFieldName]))] =
        memory.word(entry + value[is_static ? kFieldAddress : kFieldOffset]);
  }
  for (size_t at = 0; at < kMaxTableEntries; ++at) {
    const uint64_t entry = value[kTypeTable] + at * value[kTypeStride];
    const uint64_t type = memory.word(entry + value[kTypeName]);
    if (type == 0) {
      break;
    }
    table[memory.text(type)] = memory.word(entry + value[kTypeSize]);
  }
  return table;
}

}  // namespace

std::optional<JvmLayout> read_jvm_layout(JvmMemory& memory, const HotSpotAddresses& symbols) {
  const std::map<std::string, uint64_t> table = read_jvm_tables(memory, symbols);
  if (memory.failures() > 0 || table.empty()) {
    return std::nullopt;
  }
  const auto field = [&table](const char* name) {
    const auto found = table.find(name);
    if (found == table.end()) {
      throw Error(fmt::format("its tables lack {}", name));
    }
    return found->second;
  };
  JvmLayout layout{.version = memory.read<int>(field("Abstract_VM_Version::_vm_major_version"))};
  if (memory.failures() == 0 && layout.version != 17 && layout.version != 21) {
    throw Error(fmt::format("it is HotSpot {}", layout.version));
  }
  for (const auto& [name, member] : kJvmFields) {
    layout.*member = field(name);
  }
  layout.call_stub_return = memory.word(field("StubRoutines::_call_stub_return_address"));
  const uint64_t heaps = memory.word(field("CodeCache::_heaps"));
  const int count = memory.read<int>(heaps + field("GrowableArrayBase::_len"));
  const uint64_t entries = memory.word(heaps + field("GrowableArray<int>::_data"));
  for (int at = 0; at < std::min(count, kMaxCodeHeaps); ++at) {
    const uint64_t heap = memory.word(entries + at * sizeof(uint64_t));
    const uint64_t space = heap + field("CodeHeap::_memory");
    layout.heaps.push_back(
        {memory.word(space + field("VirtualSpace::_low_boundary")),
         memory.word(space + field("VirtualSpace::_high_boundary")),
         memory.word(heap + field("CodeHeap::_segmap") + field("VirtualSpace::_low_boundary")),
         memory.read<uint32_t>(heap + field("CodeHeap::_log2_segment_size")) % 32});
  }
  if (memory.failures() > 0 || layout.call_stub_return == 0) {
    return std::nullopt;
  }
  return layout;
}

}  // namespace phaseprof
