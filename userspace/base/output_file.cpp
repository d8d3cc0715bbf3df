#include "base/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

namespace phaseprof {
namespace {

constexpr std::string_view kSpareDirectory = "/var/tmp";

std::string unused_name(std::string_view directory, std::string_view prefix) {
  return std::string(directory) + "/" + std::string(prefix) + std::to_string(getpid()) + "-" +
         std::to_string(now().count());
}

Fd create_new(const std::string& path, unsigned mode) {
  return open_file(path, O_RDWR | O_CREAT | O_EXCL, mode);
}

Fd create_unnamed(const std::string& directory) {
  Fd file = open_file(directory, O_RDWR | O_TMPFILE, 0666);
  if (file || errno != EOPNOTSUPP) {
    return file;
  }
  // NFS cannot keep an open file without a name. So this only tests that the directory is writable,
  // and the contents are kept elsewhere until they are published.
  const std::string trial = unused_name(directory, ".phaseprof-");
  if (!create_new(trial, 0600)) {
    return {};
  }
  unlink(trial.c_str());
  const std::string spare = unused_name(kSpareDirectory, ".phaseprof-");
  file = create_new(spare, 0600);
  unlink(spare.c_str());
  return file;
}

// Also follows a link to a file that is not there yet.
std::string follow_links(const std::string& path) {
  constexpr int kMaxLinks = 40;
  std::error_code failure;
  std::filesystem::path result = std::filesystem::absolute(path, failure);
  for (int link = 0; link < kMaxLinks && is_symlink(result, failure); ++link) {
    result = result.parent_path() / read_symlink(result, failure);
  }
  return result;
}

// Returns standard output or error if it is open on this file, so that writing to /dev/stdout
// continues at the stream's current position.
Fd standard_stream(const struct stat& file) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat status {};
    if (fstat(stream, &status) == 0 && status.st_dev == file.st_dev &&
        status.st_ino == file.st_ino) {
      return Fd(fcntl(stream, F_DUPFD_CLOEXEC, 0));
    }
  }
  return {};
}

}  // namespace

OutputFile::OutputFile(std::string path, std::optional<Account> owner)
    : path_(std::move(path)), owner_(std::move(owner)) {
  const ActingAs acting(owner_);
  const auto fail = [this](int code) {
    return system_error("cannot write '" + printable(path_) + "'", code);
  };
  if (path_.empty()) {
    throw fail(ENOENT);
  }
  struct stat status {};
  if (stat(path_.c_str(), &status) == 0) {
    stream_ = standard_stream(status);
    if (!stream_ && !S_ISREG(status.st_mode)) {
      stream_ = open_file(path_, O_WRONLY);
      if (!stream_) {
        throw fail(errno);
      }
    }
    if (!stream_ && faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) != 0) {
      throw fail(errno);
    }
  } else if (errno != ENOENT) {
    throw fail(errno);
  }
  destination_ = follow_links(path_);
  contents_ = create_unnamed(stream_ ? std::string(kSpareDirectory) : directory_name(destination_));
  if (!contents_ || !write_all(contents_.get(), "space?") || ftruncate(contents_.get(), 0) != 0) {
    throw fail(errno);
  }
  lseek(contents_.get(), 0, SEEK_SET);
}

bool OutputFile::replace_destination() {
  const std::string staged = unused_name(directory_name(destination_), ".phaseprof-");
  bool done = fdatasync(contents_.get()) == 0;
  if (done && linkat(AT_FDCWD, path_of(contents_.get()).c_str(), AT_FDCWD, staged.c_str(),
                     AT_SYMLINK_FOLLOW) != 0) {
    const Fd copy = create_new(staged, 0666);
    done = copy && copy_contents(contents_.get(), copy.get()) && fdatasync(copy.get()) == 0;
  }
  if (done && rename(staged.c_str(), destination_.c_str()) == 0) {
    return true;
  }
  const int code = errno;
  unlink(staged.c_str());
  errno = code;
  return false;
}

void OutputFile::rescue(int code) {
  const std::string action = "cannot write '" + printable(path_) + "'";
  const std::string spare =
      unused_name(kSpareDirectory, "phaseprof-") + "-" + std::string(base_name(path_));
  const Fd copy = create_new(spare, 0600);
  if (copy && copy_contents(contents_.get(), copy.get())) {
    throw Error(action + ": " + errno_text(code), "it was saved as " + printable(spare));
  }
  unlink(spare.c_str());
  throw system_error(action, code);
}

void OutputFile::publish_or_discard() {
  const ActingAs acting(owner_);
  if (!replace_destination()) {
    throw system_error("cannot write '" + printable(path_) + "'", errno);
  }
}

void OutputFile::publish() {
  const ActingAs acting(owner_);
  if (stream_) {
    if (!copy_contents(contents_.get(), stream_.get())) {
      throw system_error("cannot write '" + printable(path_) + "'", errno);
    }
  } else if (!replace_destination()) {
    rescue(errno);
  }
}

void require_different_files(const std::string& recording, const std::string& output) {
  std::error_code failure;
  const auto resolved = [&failure](const std::string& path) {
    return std::filesystem::weakly_canonical(follow_links(path), failure);
  };
  if (resolved(recording) == resolved(output) && !failure &&
      !is_other(status(resolved(output), failure))) {
    throw Error("'" + printable(output) + "' is the recording itself", "choose another name");
  }
}

}  // namespace phaseprof
