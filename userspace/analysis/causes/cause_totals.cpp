#include "analysis/causes/cause_totals.h"

#include <numeric>

namespace phaseprof {
namespace {

// A hash table holds its old slots too while it grows.
template <typename Map>
size_t table_bytes(const Map& map) {
  return 3 * map.size() * sizeof(typename Map::value_type);
}

template <typename Map>
void drop_rare(Map& map, int64_t count) {
  absl::erase_if(map, [count](const auto& entry) { return entry.second.samples <= count; });
  map.rehash(0);
}

}  // namespace

const PassSamples* CompiledTotal::costliest_pass() const {
  const auto found = std::ranges::min_element(passes, {}, [](const PassSamples& each) {
    return std::pair(-each.samples, text_of(each.pass));
  });
  return found == passes.end() ? nullptr : &*found;
}

int64_t CauseTotals::samples() const {
  return std::accumulate(samples_by_kind.begin(), samples_by_kind.end(), int64_t{0});
}

size_t CauseTotals::bytes() const {
  size_t bytes = table_bytes(headers) + table_bytes(templates) + table_bytes(requests) +
                 table_bytes(functions) + table_bytes(passes) + table_bytes(families);
  for (const auto& [name, header] : headers) {
    bytes += header.steps.bytes() + table_bytes(header.includes);
  }
  for (const auto& [name, request] : requests) {
    bytes += request.steps.bytes();
  }
  for (const auto& [name, function] : functions) {
    bytes += function.passes.capacity() * sizeof(PassSamples);
  }
  for (const auto& [name, family] : families) {
    bytes += family.steps.bytes() + table_bytes(family.headers);
  }
  return bytes;
}

void CauseTotals::drop_rows_up_to(int64_t count) {
  dropped_up_to = std::max(dropped_up_to, count);
  absl::erase_if(headers, [count](const auto& each) { return each.second.total.both() <= count; });
  headers.rehash(0);
  for (auto& [name, header] : headers) {
    drop_rare(header.includes, count);
  }
  drop_rare(templates, count);
  drop_rare(requests, count);
  drop_rare(functions, count);
  drop_rare(passes, count);
  std::erase_if(families, [count](const auto& each) { return each.second.samples <= count; });
  for (auto& [name, family] : families) {
    drop_rare(family.headers, count);
  }
}

}  // namespace phaseprof
