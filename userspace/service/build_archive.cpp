#include "service/build_archive.h"

#include <absl/container/flat_hash_set.h>
#include <absl/time/time.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "analysis/recording/build_folder.h"
#include "base/output_file.h"
#include "base/text.h"
#include "exporters/json_lines/json_lines.h"
#include "store/writer.h"

namespace phaseprof {
namespace {

constexpr const char* kDoneMark = "/.done";
constexpr Nanos kOneDay = std::chrono::hours(24);

int64_t size_of_file(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_size : 0;
}

std::string own_host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return printable(name.data());
}

}  // namespace

BuildArchive::BuildArchive(std::string state_directory, const Log& log)
    : state_directory_(std::move(state_directory)),
      folder_(state_directory_ + "/" + kBuildsFolder),
      log_(log) {
  std::error_code failure;
  std::filesystem::create_directory(folder_, failure);
  for (const BuildDay& day : list_build_days(state_directory_)) {
    measure(day.path);
  }
}

void BuildArchive::measure(const std::string& day) {
  int64_t& bytes = day_bytes_[day] = 0;
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(day, failure)) {
    bytes += size_of_file(entry.path());
  }
}

// A damaged index is moved aside, so that the day's later builds can be listed.
std::vector<KeptBuild> BuildArchive::read_index(const std::string& day) const {
  const std::string path = day + "/" + kBuildIndexFile;
  const Fd file = open_file(path, O_RDONLY);
  if (!file && errno != ENOENT) {
    throw system_error("cannot read '" + printable(path) + "'", errno);
  }
  try {
    return file ? read_build_index(file.get(), path) : std::vector<KeptBuild>();
  } catch (const Error&) {
    std::error_code failure;
    std::filesystem::rename(path, path + ".damaged", failure);
    log_(
        "warning: '" + printable(path) +
        "' is damaged and was moved aside; its builds are no longer listed, but open by their ids");
    return {};
  }
}

void BuildArchive::write_index(const std::string& day, std::vector<KeptBuild>& entries) {
  OutputFile file(day + "/" + kBuildIndexFile, std::nullopt);
  const int64_t old_bytes = size_of_file(file.path());
  write_build_index(file.descriptor(), file.path(), entries);
  file.publish_or_discard();
  day_bytes_[day] += size_of_file(file.path()) - old_bytes;
}

void BuildArchive::write_recording(const std::string& day, const FinishedBuild& build) {
  OutputFile file(build_path(state_directory_, build.entry.id), std::nullopt);
  Rows rows = build.recording.rows();
  RecordingWriter::write_compact(file.descriptor(), file.path(), rows);
  file.publish_or_discard();
  day_bytes_[day] += size_of_file(file.path());
}

// If the disk fills, what was written is taken back, so that no half line is left.
void BuildArchive::append_json_lines(const std::string& day, const FinishedBuild& build) {
  for (const auto& [table, text] : json_lines_of(build, own_host_name())) {
    const std::string path = fmt::format("{}/{}.jsonl", day, table);
    const Fd file = open_file(path, O_WRONLY | O_APPEND | O_CREAT, 0666);
    const off_t size = status_of(file).st_size;
    if (!file || !write_all(file.get(), text)) {
      const int code = errno;
      std::ignore = ftruncate(file.get(), size);
      throw system_error("cannot write '" + printable(path) + "'", code);
    }
    day_bytes_[day] += std::ssize(text);
  }
}

std::vector<KeptBuild> BuildArchive::add(const std::vector<FinishedBuild>& builds,
                                         bool writes_json_lines) {
  std::map<std::string, std::vector<const FinishedBuild*>> by_day;
  for (const FinishedBuild& build : builds) {
    by_day[folder_ + "/" + day_of_build(build.entry.id)].push_back(&build);
  }
  std::vector<KeptBuild> added;
  for (auto& [day, own] : by_day) {
    std::error_code failure;
    std::filesystem::create_directories(day, failure);
    std::vector<KeptBuild> entries = read_index(day);
    absl::flat_hash_set<std::string> known;
    for (const KeptBuild& entry : entries) {
      known.insert(entry.id);
    }
    std::erase_if(own, [&known](const auto* build) { return known.contains(build->entry.id); });
    for (const FinishedBuild* build : own) {
      write_recording(day, *build);
      entries.push_back(build->entry);
      added.push_back(build->entry);
    }
    write_index(day, entries);
    for (const FinishedBuild* build : own) {
      if (writes_json_lines) {
        append_json_lines(day, *build);
      }
    }
  }
  return added;
}

void BuildArchive::remove_older_half(const std::string& day) {
  std::vector<KeptBuild> entries = read_index(day);
  std::ranges::sort(entries, {}, &KeptBuild::start_unix_ns);
  entries.erase(entries.begin(), entries.begin() + std::ssize(entries) / 2);
  absl::flat_hash_set<std::string> kept = {kBuildIndexFile};
  for (const KeptBuild& entry : entries) {
    kept.insert(entry.id + ".db");
  }
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(day, failure)) {
    if (!kept.contains(entry.path().filename().string())) {
      unlink(entry.path().c_str());
    }
  }
  write_index(day, entries);
  measure(day);
}

// Whole days are deleted, the oldest first, unless one day alone is too large.
void BuildArchive::prune(const Retention& retention, Nanos unix_time) {
  const auto total = [this] {
    int64_t sum = 0;
    for (const auto& [day, bytes] : day_bytes_) {
      sum += bytes;
    }
    return bytes_ = static_cast<size_t>(sum);
  };
  const std::vector<BuildDay> days = list_build_days(state_directory_);
  std::erase_if(day_bytes_, [&days](const auto& entry) {
    return std::ranges::count(days, entry.first, &BuildDay::path) == 0;
  });
  for (const BuildDay& day : days) {
    const bool is_too_old = unix_time - day.start - kOneDay > retention.age;
    if (!is_too_old && total() <= retention.bytes) {
      break;
    }
    if (!is_too_old && &day == &days.back()) {
      remove_older_half(day.path);
    } else {
      std::error_code failure;
      std::filesystem::remove_all(day.path, failure);
      day_bytes_.erase(day.path);
    }
  }
  total();
}

std::optional<Nanos> BuildArchive::done_until() const {
  struct stat status {};
  return stat((folder_ + kDoneMark).c_str(), &status) == 0 ? std::optional(to_nanos(status.st_mtim))
                                                           : std::nullopt;
}

// The file is empty and only its time changes, so this is cheap, and works on a full disk too.
void BuildArchive::mark_done_until(Nanos unix_time) const {
  const Fd mark = open_file(folder_ + kDoneMark, O_WRONLY | O_CREAT, 0666);
  const timespec time = absl::ToTimespec(absl::FromChrono(unix_time));
  const std::array<timespec, 2> times = {time, time};
  futimens(mark.get(), times.data());
}

}  // namespace phaseprof
