// Times JsonWriter beside nlohmann::json on the events of a trace, to show whether the hand-written
// writer is still worth keeping. Prints a row of a Markdown table, and exits 1 if it is not.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "exporters/encoding/json_writer.h"

namespace phaseprof {
namespace {

constexpr int64_t kEvents = 200'000;
constexpr int kRuns = 3;
constexpr double kWorthwhileRatio = 2;
constexpr std::string_view kName = "src/library/a_source_file.cc.o";

std::string event_by_writer(int64_t number) {
  JsonWriter json;
  json.open('{').field("ph", "X").field("pid", 1).field("tid", 101).field("ts", number * 1000);
  json.field("dur", 999).field("cat", "phase").field("name", kName).key("args").open('{');
  json.field("cpu_seconds", 0.125).field("peak_rss_bytes", number).field("category", "frontend");
  return json.close('}').close('}').take();
}

// Assigning each key is the library's faster way: initializer lists copy every value.
std::string event_by_library(int64_t number) {
  nlohmann::ordered_json json;
  json["ph"] = "X";
  json["pid"] = 1;
  json["tid"] = 101;
  json["ts"] = number * 1000;
  json["dur"] = 999;
  json["cat"] = "phase";
  json["name"] = kName;
  nlohmann::ordered_json& arguments = json["args"];
  arguments["cpu_seconds"] = 0.125;
  arguments["peak_rss_bytes"] = number;
  arguments["category"] = "frontend";
  return json.dump();
}

double least_cpu_seconds(std::string (*event)(int64_t)) {
  Nanos least = Nanos::max();
  for (int run = 0; run < kRuns; ++run) {
    const Nanos start = now(CLOCK_THREAD_CPUTIME_ID);
    std::string text;
    for (int64_t number = 0; number < kEvents; ++number) {
      text += event(number);
    }
    least = std::min(least, now(CLOCK_THREAD_CPUTIME_ID) - start);
  }
  return to_seconds(least);
}

int compare_writers() {
  if (event_by_writer(7) != event_by_library(7)) {
    fmt::print(stderr, "the writers disagree:\n{}\n{}\n", event_by_writer(7), event_by_library(7));
    return 1;
  }
  const double own = least_cpu_seconds(event_by_writer);
  const double library = least_cpu_seconds(event_by_library);
  const bool is_worthwhile = library >= kWorthwhileRatio * own;
  fmt::print("| {} trace events as JSON, {} times as fast as nlohmann::json | ", kEvents,
             kWorthwhileRatio);
  fmt::print("{:.2f} s against {:.2f} s ({:.1f} times) | {} |\n", own, library, library / own,
             is_worthwhile ? "met" : "missed");
  return is_worthwhile ? 0 : 1;
}

}  // namespace
}  // namespace phaseprof

// NOLINTNEXTLINE(bugprone-exception-escape): an exception should end the benchmark.
int main() {
  return phaseprof::compare_writers();
}
