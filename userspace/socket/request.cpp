#include "socket/request.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "base/text.h"

namespace phaseprof {
namespace {

constexpr std::string_view kFirstLine = "phaseprof 1\n";
constexpr size_t kMaxTitleCharacters = 4096;
constexpr size_t kMaxNameCharacters = 40;
// It leaves room to add the duration to any time.
constexpr uint64_t kMaxDurationNs = INT64_MAX / 2;

constexpr std::array<std::pair<std::string_view, bool RecordRequest::*>, 5> kSwitches = {
    {{"no-presets", &RecordRequest::no_presets},
     {"no-causes", &RecordRequest::no_causes},
     {"no-files", &RecordRequest::no_files},
     {"no-waits", &RecordRequest::no_waits},
     {"off-cpu", &RecordRequest::off_cpu}}};

Error malformed(const std::string& fault) {
  return {"the request " + fault, "use the same release of phaseprof as the service does"};
}

std::string short_name(std::string_view text) {
  return shorten(printable(text), kMaxNameCharacters);
}

int64_t number_up_to(uint64_t most, std::string_view key, std::string_view text) {
  const uint64_t number = parse_number(text).value_or(0);
  if (number < 1 || number > most) {
    throw malformed(fmt::format("has a {} that is not from 1 to {}", key, most));
  }
  return static_cast<int64_t>(number);
}

void read_setting(std::string_view line, RecordRequest& request) {
  for (const auto& [name, field] : kSwitches) {
    if (line == name) {
      request.*field = true;
      return;
    }
  }
  const std::string_view key = line.substr(0, line.find(' '));
  const std::string_view value = line.substr(std::min(line.size(), key.size() + 1));
  if (key == "title") {
    request.title = shorten(printable(value), kMaxTitleCharacters);
  } else if (key == "frequency") {
    request.frequency = static_cast<int>(number_up_to(RecordRequest::kMaxFrequency, key, value));
  } else if (key == "duration-ns") {
    request.duration = Nanos(number_up_to(kMaxDurationNs, key, value));
  } else if (key == "memory-budget") {
    request.memory_budget = number_up_to(INT64_MAX, key, value);
  } else if (key != "preset") {
    throw malformed(fmt::format("has the unknown setting '{}'", short_name(line)));
  } else if (request.presets.size() < RecordRequest::kMaxPresets) {
    request.presets.push_back(short_name(value));
  } else {
    throw malformed(fmt::format("names over {} presets", RecordRequest::kMaxPresets));
  }
}

}  // namespace

std::string request_text(const RecordRequest& request) {
  std::string text = fmt::format("{}title {}\n", kFirstLine, printable(request.title));
  if (request.frequency) {
    text += fmt::format("frequency {}\n", *request.frequency);
  }
  if (request.duration) {
    text += fmt::format("duration-ns {}\n", request.duration->count());
  }
  if (request.memory_budget) {
    text += fmt::format("memory-budget {}\n", *request.memory_budget);
  }
  for (const std::string& preset : request.presets) {
    text += fmt::format("preset {}\n", printable(preset));
  }
  for (const auto& [name, field] : kSwitches) {
    text += request.*field ? fmt::format("{}\n", name) : "";
  }
  return text;
}

RecordRequest parse_request(std::string_view text) {
  if (!text.starts_with(kFirstLine)) {
    throw malformed("is not in a protocol that the service knows");
  }
  RecordRequest request;
  for (const std::string_view line : split(text.substr(kFirstLine.size()), '\n')) {
    read_setting(line, request);
  }
  if (request.off_cpu && request.no_waits) {
    throw malformed("has both off-cpu and no-waits");
  }
  return request;
}

}  // namespace phaseprof
