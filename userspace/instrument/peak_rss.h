// Reads the process's peak RSS from /proc. getrusage's ru_maxrss is only a fallback, because it
// includes the peak of the program that ran before exec.
#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace phaseprof::instrument {

class PeakRss {
 public:
  // Returns bytes. The peak can rise only with a page fault, so /proc is read only when the fault
  // count, which is cheaper to get, has changed.
  int64_t read() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    if (const int64_t faults = usage.ru_minflt + usage.ru_majflt; faults != faults_) {
      faults_ = faults;
      const int program_errno = errno;
      bytes_ = 1024 * kibibytes_in_status(usage.ru_maxrss);
      errno = program_errno;
    }
    return bytes_;
  }

 private:
  int64_t kibibytes_in_status(int64_t otherwise) {
    const int status = open("/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    if (status < 0) {
      return otherwise;
    }
    const ssize_t size = ::read(status, text_.data(), text_.size() - 1);
    close(status);
    text_[size > 0 ? size : 0] = '\0';
    const char* line = strstr(text_.data(), "\nVmHWM:");
    return line != nullptr ? strtoll(strchr(line, ':') + 1, nullptr, 10) : otherwise;
  }

  int64_t faults_ = -1;
  int64_t bytes_ = 0;
  std::array<char, 2048> text_{};
};

}  // namespace phaseprof::instrument
