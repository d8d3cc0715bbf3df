#pragma once

#include "analysis/comparison/comparison.h"
#include "exporters/encoding/table.h"

namespace phaseprof {

struct DiffSection {
  std::string_view key;
  std::string title;
  Table table;
};

std::vector<DiffSection> diff_sections(const Comparison& all, const std::vector<Change>& failures);
// A line that says what was compared, and how many steps changed.
std::string diff_headline(const Comparison& all);

// As JSON it is one object, with every row; else each list is cut to `limit`.
void write_diff(const Comparison& comparison, const std::vector<Change>& failures,
                TableFormat format, size_t limit, Sink& out);

}  // namespace phaseprof
