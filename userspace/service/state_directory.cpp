#include "service/state_directory.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "analysis/recording/loading.h"
#include "analysis/recording/window_folder.h"
#include "base/output_file.h"
#include "base/text.h"
#include "exporters/folded/folded.h"
#include "model/row_edits.h"
#include "service/build_keeper.h"
#include "service/tokens.h"
#include "store/writer.h"

namespace phaseprof {
namespace {

constexpr size_t kShortestToken = 16;
constexpr size_t kLongestToken = 256;
constexpr const char* kRecordingMark = ".recording";
// OutputFile gives a file such a name for a moment, just before its real one.
constexpr std::string_view kStagedPrefix = ".phaseprof-";
// A little more than the size of a window with no rows.
constexpr size_t kWindowOverheadBytes = size_t{10} << 10;
constexpr Nanos kAllowanceInterval = std::chrono::hours(1);

// An Error carries only text, and a failed write's text ends with the reason and then the remedy.
bool is_for_lack_of_space(const Error& error) {
  const std::string_view text = error.what();
  return std::ranges::any_of(std::array{ENOSPC, EDQUOT}, [text](int code) {
    return text.ends_with(system_error("", code).what());
  });
}

Recording read_back(const OutputFile& file) {
  try {
    return load_recording(file.descriptor(), file.path(), kKeeperParts);
  } catch (const Error& error) {
    const std::string_view text = error.what();
    throw Error(fmt::format("a window failed its check: {}", text.substr(0, text.rfind("; "))),
                "this is a fault in phaseprof, so please report it");
  }
}

void make_token(const std::string& path) {
  OutputFile file(path, std::nullopt);
  (Sink(file.descriptor(), path) << random_token() << "\n").flush();
  file.publish_or_discard();
}

std::string read_token(const std::string& path) {
  std::string token = read_file(path, kLongestToken).value_or("");
  token.erase(token.find_last_not_of(" \r\n") + 1);
  if (token.size() < kShortestToken) {
    throw Error(fmt::format("'{}' does not hold a token of {} bytes or more", printable(path),
                            kShortestToken),
                "delete it, and a new one is made");
  }
  return token;
}

}  // namespace

StateDirectory::StateDirectory(std::string path) : path_(std::move(path)) {
  umask(S_IWGRP | S_IRWXO);
  std::error_code failure;
  std::filesystem::create_directories(path_, failure);
  lock_ = open_file(path_, O_RDONLY | O_DIRECTORY);
  if (!lock_) {
    throw system_error("cannot use '" + printable(path_) + "'", failure ? failure.value() : errno);
  }
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error("another phaseprof is using '" + printable(path_) + "'",
                "stop it, or choose another state directory");
  }
  const std::string token_path = path_ + "/token";
  if (access(token_path.c_str(), F_OK) != 0) {
    make_token(token_path);
  }
  token_ = read_token(token_path);
  for (const auto& entry : std::filesystem::directory_iterator(path_, failure)) {
    if (entry.path().filename().string().starts_with(kStagedPrefix)) {
      unlink(entry.path().c_str());
    }
  }
}

Recording StateDirectory::publish_window(Nanos start, Rows& rows) const {
  const std::string stem = path_ + "/" + window_name(start);
  OutputFile recording(stem + ".db", std::nullopt);
  RecordingWriter::write_compact(recording.descriptor(), recording.path(), rows);

  OutputFile folded(stem + ".folded", std::nullopt);
  Sink out(folded.descriptor(), folded.path());
  Recording stored = read_back(recording);
  write_folded(label_stacks(Selection(stored)), out);
  out.flush();
  recording.publish_or_discard();
  folded.publish_or_discard();
  return stored;
}

Recording StateDirectory::write_window(Nanos start, Rows rows) {
  windows_.refresh();
  // Each try costs a whole write, so twice as many windows are deleted before each next one.
  for (size_t count = 1;; count *= 2) {
    try {
      Recording stored = publish_window(start, rows);
      windows_.add(start);
      allowance_.reset();
      return stored;
    } catch (const Error& error) {
      if (!is_for_lack_of_space(error) ||
          !evict_oldest(start, bytes_of(rows) + kWindowOverheadBytes, count)) {
        throw;
      }
    }
  }
}

// Until a window is written again, it deletes about twice that window's size once an hour, and
// never more than half of the windows that there were. Returns whether it deleted any.
bool StateDirectory::evict_oldest(Nanos start, size_t window_bytes, size_t count) {
  if (!allowance_ || start - allowance_->granted >= kAllowanceInterval) {
    const size_t to_keep = allowance_ ? allowance_->windows_to_keep : (windows_.size() + 1) / 2;
    allowance_ = {start, static_cast<int64_t>(2 * window_bytes), to_keep};
  }
  size_t evicted = 0;
  while (evicted < count && allowance_->bytes > 0 &&
         windows_.size() > allowance_->windows_to_keep) {
    const uint64_t freed = windows_.remove_oldest();
    allowance_->bytes -= static_cast<int64_t>(freed);
    evicted += freed > 0 ? 1 : 0;
  }
  bytes_ = windows_.bytes();
  evictions_ += evicted;
  return evicted > 0;
}

void StateDirectory::prune(const Retention& retention, Nanos unix_time) {
  windows_.refresh();
  while (windows_.size() > 1 &&
         (windows_.bytes() > retention.bytes || unix_time - windows_.oldest() > retention.age)) {
    windows_.remove_oldest();
  }
  bytes_ = windows_.bytes();
}

std::optional<Nanos> StateDirectory::unfinished_window() const {
  struct stat status {};
  return fstatat(lock_.get(), kRecordingMark, &status, 0) == 0
             ? std::optional(to_nanos(status.st_mtim))
             : std::nullopt;
}

// The file is empty and only its time changes, so this works on a full disk too.
void StateDirectory::mark_recording() const {
  if (utimensat(lock_.get(), kRecordingMark, nullptr, 0) != 0) {
    const Fd mark(openat(lock_.get(), kRecordingMark, O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    fsync(lock_.get());
  }
}

void StateDirectory::mark_stopped() const {
  unlinkat(lock_.get(), kRecordingMark, 0);
}

}  // namespace phaseprof
