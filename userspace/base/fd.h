#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace phaseprof {

// Puts a deadline on the operations on an open file whose file system may hang, as FUSE and NFS
// can. The implementation is in files/stall_guard.cpp, and base/deadline.h is the usual way to call
// it.
class FileGuard {
 public:
  virtual ~FileGuard() = default;
  // Runs `operation` on another thread. Returns false if it was refused or did not end in time.
  virtual bool run(std::function<void()> operation) = 0;
  // Takes over the descriptor and closes it later, on another thread.
  virtual void close(int descriptor) = 0;
};

// Owns a file descriptor, or none. If it has a guard, destroying it never blocks.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int descriptor) : descriptor_(descriptor < 0 ? -1 : descriptor) {}
  Fd(Fd&& file, std::shared_ptr<FileGuard> guard)
      : descriptor_(file.release()), guard_(std::move(guard)) {}
  Fd(Fd&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)), guard_(std::move(other.guard_)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(guard_, other.guard_);
    other.reset();
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }
  void reset();
  // Gives up the descriptor without closing it.
  int release() { return std::exchange(descriptor_, -1); }
  // Null if the file can be used directly.
  const std::shared_ptr<FileGuard>& guard() const { return guard_; }

 private:
  int descriptor_ = -1;
  std::shared_ptr<FileGuard> guard_;
};

// Guarded descriptors are numbered from here up, so that a child can be started without them.
// Closing any copy of a FUSE descriptor waits for the FUSE daemon, so a child must not even inherit
// one. When the kernel copies a descriptor table, it can leave out only the highest numbers.
int first_guarded_descriptor();

// Another descriptor of the same open file, with the same guard. It is empty on failure.
Fd duplicate(const Fd& file);

// Opens with O_CLOEXEC. The result is empty on failure, with errno set.
Fd open_file(const std::string& path, int flags, unsigned mode = 0);

// All zeros if there is no file.
struct stat status_of(const Fd& file);

// The path under /proc that leads to an open descriptor.
std::string path_of(int descriptor);
// Returns an empty string on failure. Unlike std::filesystem, it looks the path up only once.
std::string read_link(const std::string& path);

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
