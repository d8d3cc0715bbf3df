#include "base/fd.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "base/error.h"

namespace phaseprof {

void Fd::reset() {
  if (descriptor_ >= 0) {
    const int saved = errno;
    if (guard_) {
      guard_->close(release());
    } else {
      close(release());
    }
    errno = saved;
  }
  guard_.reset();
}

int first_guarded_descriptor() {
  // A higher number would only make the kernel's table larger.
  constexpr rlim_t kHighest = 16384;
  // The kernel copies a table in runs of this many descriptors.
  constexpr rlim_t kRun = 64;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int>(std::clamp(limit.rlim_cur / 2 / kRun * kRun, kRun, kHighest));
}

Fd duplicate(const Fd& file) {
  const int lowest = file.guard() ? first_guarded_descriptor() : 0;
  return {Fd(fcntl(file.get(), F_DUPFD_CLOEXEC, lowest)), file.guard()};
}

Fd open_file(const std::string& path, int flags, unsigned mode) {
  return Fd(open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode));
}

struct stat status_of(const Fd& file) {
  struct stat status {};
  fstat(file.get(), &status);
  return status;
}

std::string read_link(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  return {target.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

std::string path_of(int descriptor) {
  return "/proc/self/fd/" + std::to_string(descriptor);
}

size_t read_at(int descriptor, uint64_t offset, std::span<uint8_t> into) {
  size_t done = 0;
  while (done < into.size()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(
        descriptor, into.data() + done, into.size() - done, static_cast<off_t>(offset + done)));
    if (count <= 0) {
      break;
    }
    done += count;
  }
  return done;
}

std::string read_rest(int descriptor, size_t limit) {
  std::string text;
  std::array<char, 16384> chunk;
  while (text.size() < limit) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        read(descriptor, chunk.data(), std::min(chunk.size(), limit - text.size())));
    if (count <= 0) {
      break;
    }
    text.append(chunk.data(), count);
  }
  return text;
}

std::optional<std::string> read_file(const std::string& path, size_t limit) {
  const Fd file = open_file(path, O_RDONLY);
  if (!file) {
    return std::nullopt;
  }
  return read_rest(file.get(), limit);
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
    if (count < 0) {
      return false;
    }
    bytes.remove_prefix(count);
  }
  return true;
}

bool copy_contents(int from, int to) {
  std::array<char, 65536> chunk;
  for (off_t offset = 0;;) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(from, chunk.data(), chunk.size(), offset));
    if (count <= 0) {
      return count == 0;
    }
    if (!write_all(to, {chunk.data(), static_cast<size_t>(count)})) {
      return false;
    }
    offset += count;
  }
}

Wakeup::Wakeup() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!event_) {
    throw system_error("cannot create an event descriptor", errno);
  }
}

void Wakeup::signal() const {
  eventfd_write(event_.get(), 1);
}

void Wakeup::clear() const {
  eventfd_t count = 0;
  eventfd_read(event_.get(), &count);
}

}  // namespace phaseprof
