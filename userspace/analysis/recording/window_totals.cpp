#include "analysis/recording/window_totals.h"

#include <algorithm>

#include "model/arithmetic.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxWarnings = 100;

template <typename Row>
void add_unless_present(std::vector<Row>& rows, Row row) {
  if (std::ranges::none_of(rows, [&row](Row& each) { return each.fields() == row.fields(); })) {
    rows.push_back(std::move(row));
  }
}

}  // namespace

Nanos WindowTotals::add(const Recording& window) {
  const int64_t start = window.counter(counter::kStartUnixNs).value_or(0);
  const int64_t first_start = counters_.emplace(counter::kStartUnixNs, start).first->second;
  const Nanos offset(remainder_of(start, first_start).value_or(0));
  for (const auto& [name, value] : window.rows().counters) {
    if (name == counter::kWallNs) {
      counters_[name] = offset.count() + value;
    } else if (name == counter::kStartUnixNs || counter::is_level(name)) {
      counters_.emplace(name, value);
    } else {
      counters_[name] = plus(counters_[name], value).value_or(0);
    }
  }
  if (std::exchange(is_first_, false)) {
    rows_.facts = window.rows().facts;
    rows_.warnings = window.rows().warnings;
    rows_.unmeasured_tables = window.rows().unmeasured_tables;
  }
  std::erase_if(rows_.unmeasured_tables,
                [&window](std::string_view table) { return window.has_measured(table); });
  for (const WarningRow& row : window.rows().warnings) {
    if (rows_.warnings.size() < kMaxWarnings) {
      add_unless_present(rows_.warnings, row);
    }
  }
  for (const SampledPhaseRow& row : window.rows().sampled_phases) {
    add_unless_present(rows_.sampled_phases, row);
  }
  return offset;
}

Nanos WindowTotals::period() const {
  const auto found = counters_.find(counter::kPeriodNs);
  return Nanos(found == counters_.end() ? 0 : found->second);
}

Rows WindowTotals::rows() const {
  Rows rows = rows_;
  for (const auto& [name, value] : counters_) {
    rows.counters.push_back({name, value});
  }
  return rows;
}

}  // namespace phaseprof
