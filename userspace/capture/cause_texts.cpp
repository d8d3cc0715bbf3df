#include "capture/cause_texts.h"

#include "base/byte_reader.h"
#include "bpf/causes/records.h"

namespace phaseprof {

std::vector<CauseItem> CauseTexts::decode(uint32_t cpu, std::span<const uint8_t> items) {
  std::vector<CauseItem> decoded;
  if (items.empty()) {
    return decoded;
  }
  std::vector<std::string>& slots =
      slots_by_cpu_.try_emplace(cpu, PP_CAUSE_TEXT_SLOTS).first->second;
  decoded.reserve(items.size() / sizeof(pp_cause_item));
  for (ByteReader reader(items); !reader.at_end();) {
    const auto item = reader.read<pp_cause_item>();
    std::string& text = slots[item.slot % PP_CAUSE_TEXT_SLOTS];
    if (item.text_bytes != 0) {
      const std::span<const uint8_t> bytes = reader.take(item.text_bytes);
      text.assign(bytes.begin(), bytes.end());
      reader.take(-item.text_bytes % sizeof(uint64_t));
    }
    decoded.push_back({item.kind, item.detail, item.number, text});
  }
  return decoded;
}

}  // namespace phaseprof
