#include "exporters/views/benchmark_text.h"

#include <fmt/format.h>

#include <cctype>
#include <map>

#include "model/arithmetic.h"

namespace phaseprof {
namespace {

// Forms the name as Go's linker does. It must have no '/', which benchstat reads as the start of a
// key, and no '-', which starts the number of processors.
std::string benchmark_name(std::string_view phase) {
  std::string name = "Benchmark";
  bool starts_word = true;
  for (const char byte : phase) {
    const auto code = static_cast<unsigned char>(byte);
    if (byte == '/' || byte == '-') {
      name += '_';
    } else if (byte != ' ') {
      name += static_cast<char>(starts_word ? std::toupper(code) : code);
    }
    starts_word = byte == ' ';
  }
  return name;
}

void write_instance(const PhaseRow& phase, Sink& out) {
  out << fmt::format("{} 1 {} ns/op", benchmark_name(phase.name),
                     (phase.end - phase.start).count());
  const std::initializer_list<std::pair<Measure, std::string_view>> columns = {
      {phase.used.alloc_bytes, "B/op"},
      {phase.used.allocs, "allocs/op"},
      {phase.live_bytes, "live-B"},
      {phase.used.cpu_ns, "cpu-ns/op"},
      {phase.used.peak_rss_bytes, "peak-RSS-B"}};
  for (const auto& [value, unit] : columns) {
    if (value) {
      out << fmt::format("\t{} {}", *value, unit);
    }
  }
  out << "\n";
}

}  // namespace

void write_benchmark_text(const Selection& selection, Sink& out) {
  std::map<std::string_view, std::vector<const PhaseRow*>> by_tool;
  for (const PhaseRow* phase : selection.phases()) {
    by_tool[selection.recording().exec(phase->exec_id).tool].push_back(phase);
  }
  Measure total_ns = 0;
  for (const auto& [tool, phases] : by_tool) {
    out << "pkg: " << tool << "\n";
    for (const PhaseRow* phase : phases) {
      write_instance(*phase, out);
      if (!phase->parent_id || !selection.has(*phase->parent_id)) {
        total_ns = plus(total_ns, (phase->end - phase->start).count());
      }
    }
  }
  out << (by_tool.size() > 1 ? "pkg: all\n" : "");
  out << fmt::format("BenchmarkTotalTime 1 {} ns/op\n", total_ns.value_or(0));
}

}  // namespace phaseprof
