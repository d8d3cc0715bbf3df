#include "sandbox/answer_cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <array>

#include "base/error.h"
#include "base/helper_process.h"
#include "ipc/wire.h"

namespace phaseprof {
namespace {

constexpr const char* kCacheFile = "answers";
// Past this, the answers that a run did not need are dropped.
constexpr size_t kMaxCacheBytes = size_t{8} << 20;
// File times are coarse, so a file that has just changed could change again and keep its times.
constexpr Nanos kSettledAge = std::chrono::seconds(5);

// These are not strings, because decoding would make those printable.
struct KeptAnswer {
  std::vector<uint8_t> key;
  std::vector<uint8_t> answer;

  auto fields() { return std::tie(key, answer); }
};

uint64_t checksum_of(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

bool only_root_can_write(const Fd& file) {
  const struct stat status = status_of(file);
  return file && status.st_uid == 0 && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// The first page holds the build id.
std::string version_of(int file) {
  struct stat status {};
  std::array<uint8_t, 4096> head{};
  if (fstat(file, &status) != 0 || read_at(file, 0, head) == 0) {
    return "";
  }
  return fmt::format("{} {} {} {} {} {}", status.st_dev, status.st_ino, status.st_size,
                     to_nanos(status.st_mtim).count(), to_nanos(status.st_ctim).count(),
                     crc32_z(0, head.data(), head.size()));
}

}  // namespace

std::string AnswerCache::usual_directory() {
  const char* chosen = secure_getenv("CACHE_DIRECTORY");
  return chosen != nullptr ? chosen : "/var/cache/phaseprof";
}

std::string AnswerCache::header() {
  return version_of(open_file(kOwnProgram, O_RDONLY).get()) + "\n";
}

// The file is our own version, a checksum of the rest, and then the answers.
AnswerCache::AnswerCache(const std::string& directory) {
  mkdir(directory.c_str(), 0700);
  directory_ = open_file(directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (!only_root_can_write(directory_)) {
    directory_ = Fd();
    return;
  }
  const Fd file(
      openat(directory_.get(), kCacheFile, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  const std::string text = only_root_can_write(file)
                               ? read_file(path_of(file.get()), 2 * kMaxCacheBytes).value_or("")
                               : "";
  const std::string start = header();
  const size_t line_end = text.find('\n', start.size());
  if (!text.starts_with(start) || line_end == std::string::npos) {
    return;
  }
  const std::string_view body = std::string_view(text).substr(line_end + 1);
  if (text.substr(start.size(), line_end - start.size()) != std::to_string(checksum_of(body))) {
    return;
  }
  try {
    for (const KeptAnswer& each : wire::decode<std::vector<KeptAnswer>>(body)) {
      entries_[{each.key.begin(), each.key.end()}].answer.assign(each.answer.begin(),
                                                                 each.answer.end());
    }
  } catch (const Error&) {
    entries_.clear();
  }
}

std::string AnswerCache::key_of(Question question, std::string_view body, int file) {
  struct stat status {};
  // Even looking at a guarded file might hang.
  if (file >= first_guarded_descriptor() || fstat(file, &status) != 0 ||
      to_nanos(status.st_ctim) + kSettledAge > now(CLOCK_REALTIME)) {
    return "";
  }
  const std::string version = version_of(file);
  return version.empty() ? "" : fmt::format("{} {} {}", version, static_cast<int>(question), body);
}

std::optional<std::string> AnswerCache::find(const std::string& key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) {
    return std::nullopt;
  }
  found->second.was_used = true;
  return found->second.answer;
}

void AnswerCache::add(const std::string& key, std::string answer) {
  entries_[key] = {std::move(answer), true};
  has_changed_ = true;
}

void AnswerCache::save() {
  if (!directory_ || !std::exchange(has_changed_, false)) {
    return;
  }
  std::vector<KeptAnswer> kept;
  size_t bytes = 0;
  for (const bool was_used : {true, false}) {
    for (const auto& [key, entry] : entries_) {
      const size_t size = key.size() + entry.answer.size();
      if (entry.was_used == was_used && bytes + size <= kMaxCacheBytes) {
        bytes += size;
        kept.push_back({{key.begin(), key.end()}, {entry.answer.begin(), entry.answer.end()}});
      }
    }
  }
  const std::string body = wire::encode(std::move(kept));
  const int directory = directory_.get();
  const Fd file(openat(directory, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600));
  if (file && write_all(file.get(), fmt::format("{}{}\n{}", header(), checksum_of(body), body))) {
    // Of two runs that do this at once, either may win.
    unlinkat(directory, kCacheFile, 0);
    has_changed_ = linkat(AT_FDCWD, path_of(file.get()).c_str(), directory, kCacheFile,
                          AT_SYMLINK_FOLLOW) != 0;
  }
}

}  // namespace phaseprof
