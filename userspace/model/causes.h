// What was read from a compiler's memory at one sample. causes/compiler.h explains it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace phaseprof {

// A pp_cause_item with its text. The text is untrusted, and may hold any bytes.
struct CauseItem {
  uint8_t kind = 0;  // A pp_cause_kind.
  uint8_t detail = 0;
  uint64_t number = 0;
  std::string text;
};

struct Causes {
  uint32_t reader = 0;           // The pp_compiler_part whose reader made the items.
  std::vector<CauseItem> items;  // Empty if the program is not a compiler that has been recognized.
};

}  // namespace phaseprof
