#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace phaseprof {

// Owns a file descriptor, or none.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int descriptor) : descriptor_(descriptor < 0 ? -1 : descriptor) {}
  Fd(Fd&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    other.reset();
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }
  void reset();

 private:
  int descriptor_ = -1;
};

// Opens with O_CLOEXEC. The result is empty on failure, with errno set.
Fd open_file(const std::string& path, int flags, unsigned mode = 0);

// All zeros if there is no file.
struct stat status_of(const Fd& file);

// The path under /proc that leads to an open descriptor.
std::string path_of(int descriptor);

// Returns how many bytes there were; fewer than asked for means the end of the file or an error.
size_t read_at(int descriptor, uint64_t offset, std::span<uint8_t> into);

// Up to `limit` bytes from the current position.
std::string read_rest(int descriptor, size_t limit);
std::optional<std::string> read_file(const std::string& path, size_t limit = size_t{64} << 20);

// Returns false on failure, with errno set.
bool write_all(int descriptor, std::string_view bytes);

// Copies a whole file to the current position of `to`. Returns false on failure, with errno set.
bool copy_contents(int from, int to);

// Lets one thread wake another that is polling.
class Wakeup {
 public:
  Wakeup();
  void signal() const;
  void clear() const;
  int descriptor() const { return event_.get(); }

 private:
  Fd event_;
};

}  // namespace phaseprof
