#include "analysis/recording/loading.h"

#include <fcntl.h>

#include <cerrno>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "model/keys.h"
#include "store/instrument_results.h"
#include "store/reader.h"

namespace phaseprof {
namespace {

bool is_wanted(const Parts& parts, std::string_view table) {
  const auto is_among = [table](std::initializer_list<std::string_view> tables) {
    return std::ranges::count(tables, table) != 0;
  };
  if (is_among({ProcessRow::kTable, ExecRow::kTable})) {
    return parts.programs;
  }
  if (is_among({PhaseRow::kTable, ScopeRow::kTable})) {
    return parts.programs && (parts.phases || parts.samples);
  }
  if (is_among({StackRow::kTable, FrameRow::kTable, SymbolRow::kTable, NameRow::kTable,
                CodeRow::kTable, LineRow::kTable})) {
    return parts.samples;
  }
  return (table != CommandRow::kTable || parts.commands) &&
         (table != BusyRow::kTable || parts.busy_intervals);
}

}  // namespace

Recording load_recording(int descriptor, const std::string& name, Parts parts) {
  RecordingReader reader(descriptor, name);
  const Rows head =
      reader.read_tables([](std::string_view table) { return table == CounterRow::kTable; });
  parts.programs = parts.programs ||
                   std::ranges::count(head.counters, counter::kProcesses, &CounterRow::name) == 0;
  Rows rows =
      reader.read_tables([&parts](std::string_view table) { return is_wanted(parts, table); });
  SampleGrouper grouper;
  std::vector<TimedSample> times;
  if (parts.samples && parts.programs) {
    reader.for_each_sample([&](const SampleRow& row) {
      const uint32_t group = grouper.add(row);
      if (parts.sample_times) {
        times.push_back({row.time, group});
      }
    });
  } else if (parts.samples) {
    reader.for_each_sampled_stack(
        [&](StackId stack) { grouper.add({.stack = stack, .count = 1}); });
  }
  try {
    return {std::move(rows), grouper.take(), std::move(times), !parts.programs};
  } catch (const Error& problem) {
    throw reader.damage(problem.what());
  }
}

Recording load_recording(const std::string& path, Parts parts) {
  const Fd file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!file || S_ISDIR(status_of(file).st_mode)) {
    throw system_error("cannot read '" + printable(path) + "'", file ? EISDIR : errno);
  }
  if (!is_instrument_result(file.get())) {
    return load_recording(file.get(), path, parts);
  }
  return {read_instrument_result(file.get(), path), {}};
}

}  // namespace phaseprof
