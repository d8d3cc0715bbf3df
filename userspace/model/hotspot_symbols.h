#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace phaseprof {

// The variables that libjvm.so exports for debuggers. They lead to its tables of its own fields and
// types, and say how those tables are laid out.
enum HotSpotSymbol : uint8_t {
  kFieldTable,
  kFieldStride,
  kFieldTypeName,
  kFieldName,
  kFieldIsStatic,
  kFieldOffset,
  kFieldAddress,
  kTypeTable,
  kTypeStride,
  kTypeName,
  kTypeSize,
};

inline constexpr auto kHotSpotSymbols = std::to_array<std::string_view>(
    {"gHotSpotVMStructs", "gHotSpotVMStructEntryArrayStride", "gHotSpotVMStructEntryTypeNameOffset",
     "gHotSpotVMStructEntryFieldNameOffset", "gHotSpotVMStructEntryIsStaticOffset",
     "gHotSpotVMStructEntryOffsetOffset", "gHotSpotVMStructEntryAddressOffset", "gHotSpotVMTypes",
     "gHotSpotVMTypeEntryArrayStride", "gHotSpotVMTypeEntryTypeNameOffset",
     "gHotSpotVMTypeEntrySizeOffset"});

using HotSpotAddresses = std::array<uint64_t, kHotSpotSymbols.size()>;

}  // namespace phaseprof
