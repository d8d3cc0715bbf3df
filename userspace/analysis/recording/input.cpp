#include "analysis/recording/input.h"

#include <fmt/format.h>

#include <filesystem>

#include "analysis/recording/build_loading.h"
#include "analysis/recording/merger.h"
#include "analysis/recording/process_joiner.h"
#include "base/error.h"
#include "base/text.h"

namespace phaseprof {
namespace {

// Merging rows, and then making a table or a page of them, takes up to this many times their size.
constexpr int64_t kMemoryPerRowByte = 6;

Error no_window_in(const Input& input) {
  return {fmt::format("'{}' has no finished window{}", printable(input.file),
                      input.range.since || input.range.until ? " in that time" : ""),
          "check the path and the times, or wait for the present window to end"};
}

// Empty if the window is damaged, or ends before the range.
std::optional<Recording> read_window(const Input& input, const WindowFile& file, Parts parts) {
  parts.programs = true;
  try {
    Recording window = load_recording(file.path, parts);
    if (file.start + window.wall() > input.range.since) {
      return window;
    }
  } catch (const Error& error) {
    input.warn(std::string("warning: a window is left out: ") + error.what());
  }
  return std::nullopt;
}

Recording merge_newest_windows(const Input& input, Parts parts) {
  std::vector<WindowFile> files = recordings_in(input.file, input.range);
  std::vector<Recording> newest_first;
  for (int64_t room = input.max_memory_bytes; !files.empty(); files.pop_back()) {
    std::optional<Recording> window = read_window(input, files.back(), parts);
    room -= window ? kMemoryPerRowByte * static_cast<int64_t>(window->bytes()) : 0;
    if (room < 0 && !newest_first.empty()) {
      input.warn(fmt::format(
          "warning: the oldest {} windows are left out, to stay within {} MB of memory; choose "
          "a shorter time, or give a larger --max-memory on the command line",
          files.size(), input.max_memory_bytes / 1'000'000));
      break;
    }
    if (window) {
      newest_first.push_back(std::move(*window));
    }
  }
  if (newest_first.empty()) {
    throw no_window_in(input);
  }
  Merger merger;
  for (; !newest_first.empty(); newest_first.pop_back()) {
    merger.add(newest_first.back());
  }
  return merger.finish();
}

void sum_windows(const Input& input, Parts parts, const PieceReaders& readers) {
  const auto give = [&input](const auto& reader, const Recording& piece) {
    if (reader) {
      reader(Selection(piece, input.filter, Selection::Unmatched::kAllow));
    }
  };
  ProcessJoiner joiner([&](const Recording& whole) { give(readers.add_processes, whole); });
  WindowTotals totals;
  FilterCheck check(input.filter);
  bool has_any = false;
  for (const WindowFile& file : recordings_in(input.file, input.range)) {
    if (std::optional<Recording> window = read_window(input, file, parts)) {
      has_any = true;
      const Nanos offset = totals.add(*window);
      window->resample(totals.period());
      check.add(window->rows());
      give(readers.add_window, *window);
      if (readers.add_processes) {
        joiner.add(*window, offset);
      }
    }
  }
  if (!has_any) {
    throw no_window_in(input);
  }
  joiner.finish();
  check.require_all_matched();
}

}  // namespace

bool is_state_directory(const Input& input) {
  std::error_code failure;
  return !input.build && std::filesystem::is_directory(input.file, failure);
}

Recording load_input(const Input& input, Parts parts) {
  if (is_state_directory(input)) {
    return merge_newest_windows(input, parts);
  }
  if (input.build) {
    if (!is_state_directory({.file = input.file})) {
      throw Error("--build chooses among the service's builds, and '" + printable(input.file) +
                      "' is not a directory",
                  "give the service's state directory");
    }
    return load_build(input, parts);
  }
  parts.programs = parts.programs || !input.filter.is_empty();
  Recording recording = load_recording(input.file, parts);
  if (input.range.since || input.range.until) {
    throw Error("--since and --until choose among the service's windows",
                "give its state directory");
  }
  return recording;
}

void sum_input(const Input& input, Parts parts, const PieceReaders& readers) {
  // Which step a process belongs to is written only in the window where the step ends.
  if (is_state_directory(input) && !input.filter.chooses_steps()) {
    sum_windows(input, parts, readers);
    return;
  }
  const Recording recording = load_input(input, parts);
  const Selection selection(recording, input.filter);
  for (const auto& reader : {readers.add_window, readers.add_processes}) {
    if (reader) {
      reader(selection);
    }
  }
}

}  // namespace phaseprof
