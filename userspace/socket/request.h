#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"

namespace phaseprof {

// All that a user without root may choose about a recording. Nothing here is a path, a process or
// a symbol.
struct RecordRequest {
  // The timers interrupt every CPU of the host, whoever is running there.
  static constexpr int kMaxFrequency = 999;
  static constexpr size_t kMaxPresets = 32;

  std::string title;  // The command, as the summary shows it.
  std::optional<int> frequency;
  std::optional<Nanos> duration;
  std::optional<int64_t> memory_budget;
  std::vector<std::string> presets;
  bool no_presets = false;
  bool no_causes = false;
  bool no_files = false;
  bool no_waits = false;
  bool off_cpu = false;

  bool operator==(const RecordRequest&) const = default;
};

// A request is a line that names the protocol, and then a line for each setting, such as
// "frequency 499" or "no-files".
std::string request_text(const RecordRequest& request);

// The text is untrusted. Throws if anything in it is unknown or out of range.
RecordRequest parse_request(std::string_view text);

}  // namespace phaseprof
