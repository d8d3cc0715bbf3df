#include "service/state_directory.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "analysis/window_folder.h"
#include "base/output_file.h"
#include "base/text.h"
#include "exporters/folded.h"
#include "service/tokens.h"
#include "store/writer.h"

namespace phaseprof {
namespace {

constexpr size_t kShortestToken = 16;
constexpr size_t kLongestToken = 256;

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
}

void StateDirectory::write_window(Nanos start, Rows rows) {
  const std::string stem = path_ + "/" + window_name(start);
  OutputFile recording(stem + ".db", std::nullopt);
  RecordingWriter writer(recording.descriptor(), recording.path());
  writer.write(rows);
  writer.finish();
  recording.publish_or_discard();

  SampleGrouper samples;
  for (const SampleRow& sample : std::exchange(rows.samples, {})) {
    samples.add(sample);
  }
  OutputFile folded(stem + ".folded", std::nullopt);
  Sink out(folded.descriptor(), folded.path());
  write_folded(label_stacks(Selection(Recording(std::move(rows), samples.take()))), out);
  out.flush();
  folded.publish_or_discard();
}

void StateDirectory::prune(const Retention& retention, Nanos unix_time) {
  std::map<Nanos, std::vector<std::string>, std::greater<>> newest_first;
  for (WindowFile& file : list_windows(path_)) {
    newest_first[file.start].push_back(std::move(file.path));
  }
  uint64_t total = 0;
  uint64_t kept = 0;
  for (const auto& [start, paths] : newest_first) {
    for (const std::string& path : paths) {
      struct stat status {};
      total += stat(path.c_str(), &status) == 0 ? status.st_size : 0;
    }
    if (kept == 0 || (total <= retention.bytes && unix_time - start <= retention.age)) {
      kept = total;
      continue;
    }
    for (const std::string& path : paths) {
      unlink(path.c_str());
    }
  }
  bytes_ = kept;
}

}  // namespace phaseprof
