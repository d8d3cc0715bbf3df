#include "exporters/encoding/json_writer.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace phaseprof {

void append_json_string(std::string& json, std::string_view text) {
  const auto is_plain = [](char byte) { return byte >= ' ' && byte != '"' && byte != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    json.append(1, '"').append(text).push_back('"');
  } else {
    json += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
}

}  // namespace phaseprof
