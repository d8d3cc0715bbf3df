#pragma once

#include <string_view>

#include "exporters/encoding/table.h"

namespace phaseprof {

// Of a value of --format.
inline TableFormat table_format(std::string_view name) {
  if (name == "json") {
    return TableFormat::kJson;
  }
  if (name == "markdown") {
    return TableFormat::kMarkdown;
  }
  return name == "csv" ? TableFormat::kCsv : TableFormat::kText;
}

}  // namespace phaseprof
