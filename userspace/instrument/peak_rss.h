// The peak of the process's RSS. getrusage's own figure starts at that of whatever ran before exec.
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
  // In bytes. It can rise only with a page fault, which is cheaper to ask about.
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
