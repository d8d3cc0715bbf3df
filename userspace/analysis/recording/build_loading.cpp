#include "analysis/recording/build_loading.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>

#include "analysis/recording/build_folder.h"
#include "analysis/recording/merger.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "model/keys.h"
#include "store/reader.h"

namespace phaseprof {
namespace {

// Showing a recording takes up to this many times the size of its rows.
constexpr size_t kMemoryPerMergedByte = 3;

std::string find_build_file(const Input& input) {
  const std::string& wanted = input.build.value();
  const std::string remedy = fmt::format(
      "'phaseprof report {} builds' lists them; a build is listed once the window in "
      "which it ended is over",
      printable(input.file));
  if (wanted == "last") {
    const std::vector<KeptBuild> newest =
        list_builds(input.file, {input.range, input.filter.owners, 1}, input.warn);
    if (newest.empty()) {
      throw Error("there is no such build", remedy);
    }
    return build_path(input.file, newest.front().id);
  }
  std::string path = is_build_id(wanted) ? build_path(input.file, wanted) : "";
  if (access(path.c_str(), F_OK) != 0) {
    throw errno == EACCES ? unreadable_directory(input.file, {errno, std::generic_category()})
                          : Error("there is no build '" + printable(wanted) + "'", remedy);
  }
  return path;
}

// Throws if a window cannot be read, or the build is too large.
Recording merge_windows_of(const Recording& kept, const Input& input, Parts parts) {
  parts.programs = true;
  parts.max_subjects = INT64_MAX;
  Merger merger;
  const std::string windows = kept.fact(fact::kWindows);
  for (const std::string_view entry : split(windows, ';')) {
    const std::vector<std::string_view> words = split(entry, ' ');
    MergeScope scope{{BuildId{}}};
    for (size_t at = 1; at < words.size(); ++at) {
      scope.builds.push_back(static_cast<BuildId>(parse_number(words[at]).value_or(0)));
    }
    const std::string path =
        fmt::format("{}/{}.db", input.file, words.empty() ? "" : base_name(words.front()));
    if (access(path.c_str(), F_OK) != 0) {
      throw Error("the build's samples are gone, because its windows have been deleted");
    }
    merger.add(load_recording(path, parts), std::move(scope));
    if (std::cmp_greater(kMemoryPerMergedByte * merger.bytes(), input.max_memory_bytes)) {
      throw Error(fmt::format("the build's samples need a --max-memory of more than {} MB",
                              input.max_memory_bytes / 1'000'000));
    }
  }
  const Rows& rows = kept.rows();
  Rows head{.facts = rows.facts,
            .counters = rows.counters,
            .warnings = rows.warnings,
            .build_parts = rows.build_parts,
            .neighbours = rows.neighbours};
  return merger.finish_build(std::move(head));
}

}  // namespace

std::vector<CauseRow> read_kept_causes(const std::string& state_directory, const std::string& id) {
  const std::string path = build_path(state_directory, id);
  const Fd file = open_file(path, O_RDONLY | O_NONBLOCK);
  try {
    const auto is_wanted = [](std::string_view table) { return table == CauseRow::kTable; };
    return RecordingReader(file.get(), path).read_tables(is_wanted).causes;
  } catch (const Error&) {
    return {};
  }
}

Recording load_build(const Input& input, Parts parts) {
  Recording kept = load_recording(find_build_file(input),
                                  {.programs = false, .samples = false, .commands = true});
  try {
    return merge_windows_of(kept, input, parts);
  } catch (const Error& error) {
    if (!parts.outlives_windows || !input.filter.phases.empty()) {
      throw Error(error.what(), "its summary, steps, chain and stages can still be shown");
    }
    input.warn(fmt::format("warning: {}; this is from its steps and top causes", error.what()));
    return kept;
  }
}

}  // namespace phaseprof
