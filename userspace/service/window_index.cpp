#include "service/window_index.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "analysis/recording/window_folder.h"

namespace phaseprof {
namespace {

constexpr Nanos kListingInterval = std::chrono::hours(1);

std::array<std::string, 2> files_of_window(const std::string& directory, Nanos start) {
  const std::string stem = directory + "/" + window_name(start);
  return {stem + ".db", stem + ".folded"};
}

uint64_t size_on_disk(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_size : 0;
}

}  // namespace

Nanos WindowIndex::change_time() const {
  struct stat status {};
  stat(directory_.c_str(), &status);
  return to_nanos(status.st_ctim);
}

void WindowIndex::refresh() {
  const Nanos change = change_time();
  if (change == known_change_ && now() < next_listing_) {
    return;
  }
  const std::vector<WindowFile> files = list_windows(directory_);
  bytes_by_start_.clear();
  bytes_ = 0;
  for (const WindowFile& file : files) {
    const uint64_t bytes = size_on_disk(file.path);
    bytes_by_start_[file.start] += bytes;
    bytes_ += bytes;
  }
  known_change_ = change;
  next_listing_ = now() + kListingInterval;
}

void WindowIndex::add(Nanos start) {
  const auto [recording, folded] = files_of_window(directory_, start);
  // A window's name has only milliseconds.
  uint64_t& bytes = bytes_by_start_[std::chrono::floor<std::chrono::milliseconds>(start)];
  bytes_ -= std::exchange(bytes, size_on_disk(recording) + size_on_disk(folded));
  bytes_ += bytes;
  known_change_ = change_time();
}

uint64_t WindowIndex::remove_oldest() {
  const auto oldest_window = bytes_by_start_.extract(bytes_by_start_.begin());
  bytes_ -= oldest_window.mapped();
  uint64_t freed = 0;
  for (const std::string& path : files_of_window(directory_, oldest_window.key())) {
    const uint64_t bytes = size_on_disk(path);
    freed += unlink(path.c_str()) == 0 ? bytes : 0;
  }
  known_change_ = change_time();
  return freed;
}

}  // namespace phaseprof
