#include "instrument/result.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <string_view>

namespace phaseprof::instrument {
namespace {

// A buffered writer. The library links only to libc, and stdio would format numbers in the
// program's locale, so neither a JSON library nor printf can be used here.
class Output {
 public:
  explicit Output(int descriptor) : descriptor_(descriptor) {}

  Output& operator<<(std::string_view text) {
    for (const char character : text) {
      if (used_ == buffer_.size()) {
        flush();
      }
      buffer_[used_++] = character;
    }
    return *this;
  }

  Output& operator<<(int64_t number) { return digits(number, 10); }

  Output& digits(int64_t number, int base) {
    std::array<char, 24> text{};
    return *this << std::string_view(text.data(),
                                     std::to_chars(text.begin(), text.end(), number, base).ptr);
  }

  Output& real(double number) {
    int64_t exponent = -3;
    number *= 1000;
    while (number >= 1e18) {
      number /= 10;
      ++exponent;
    }
    return *this << static_cast<int64_t>(number) << "e" << exponent;
  }

  // Writes the contents of a JSON string. Names need not be valid UTF-8, so each non-ASCII byte is
  // written as \u00XX, and the reader turns that back into one byte.
  Output& escaped(std::string_view text) {
    for (const char& character : text) {
      const auto byte = static_cast<uint8_t>(character);
      if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\') {
        (*this << (byte < 16 ? "\\u000" : "\\u00")).digits(byte, 16);
      } else {
        *this << std::string_view(&character, 1);
      }
    }
    return *this;
  }

  // Returns the errno of the first failure, or 0.
  int flush() {
    for (size_t done = 0; done < used_ && failure_ == 0;) {
      const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor_, &buffer_[done], used_ - done));
      failure_ = count < 0 ? errno : 0;
      done += count;
    }
    used_ = 0;
    return failure_;
  }

 private:
  int descriptor_;
  std::array<char, 4096> buffer_{};
  size_t used_ = 0;
  int failure_ = 0;
};

void write_tally(std::string_view name, const Tally& tally, double scale, Output& out) {
  out << ",\"" << name << "\":[";
  for (const int64_t value : {tally.sum, std::min(tally.min, tally.max), tally.max}) {
    out << static_cast<int64_t>(static_cast<double>(value) * scale) << ",";
  }
  out.real(tally.squares * scale * scale) << "]";
}

void write_symbol(const Symbol& symbol, Output& out) {
  if (symbol.name != nullptr) {
    out.escaped(symbol.name);
    return;
  }
  const char* path = static_cast<const Module*>(symbol.key.owner)->path.data();
  const char* slash = strrchr(path, '/');
  const char* name = slash != nullptr ? slash + 1 : path;
  (out.escaped(*name == '\0' ? program_invocation_short_name : name) << "+0x")
      .digits(static_cast<int64_t>(symbol.key.item), 16);
}

// Writes parents before their children. A path with no calls is skipped: after a fork, those are
// the paths that only the parent process took.
void write_paths(const Forest& forest, double tick_ns, Output& out) {
  int32_t count = 0;
  for (Path& path : forest.paths.all()) {
    if (path.count == 0 || (path.depth > 0 && path.parent->position < 0)) {
      continue;
    }
    path.position = count++;
    out << (count > 1 ? "," : "") << R"({"parent":)" << path.parent->position << R"(,"symbol":")";
    write_symbol(*path.function->symbol, out);
    out << R"(","count":)" << path.count;
    out << R"(,"throttled":)" << (path.function->is_throttled ? "true" : "false");
    out << R"(,"truncated":)" << (path.is_truncated ? "true" : "false");
    write_tally("wall", path.tallies[0], tick_ns, out);
    if (forest.settings.has_cpu) {
      write_tally("cpu", path.tallies[1], 1, out);
    }
    if (forest.settings.has_peak_rss) {
      write_tally("peak_rss", path.tallies[2], 1, out);
    }
    out << "}";
  }
}

void write_excluded(const char* globs, Output& out) {
  for (const char* separator = ""; *globs != '\0'; separator = ",") {
    const std::string_view glob(globs, strcspn(globs, ";"));
    (out << separator << "\"").escaped(glob) << "\"";
    globs += glob.size() + strspn(glob.end(), ";");
  }
}

std::array<char, PATH_MAX + 16> output_path(const char* pattern) {
  std::array<char, PATH_MAX + 16> path{};
  char* end = path.data();
  for (; *pattern != '\0' && end < &path[PATH_MAX]; ++pattern) {
    if (pattern[0] == '%' && pattern[1] == 'p') {
      end = std::to_chars(end, &path.back(), getpid()).ptr;
      ++pattern;
    } else {
      *end++ = *pattern;
    }
  }
  return path;
}

}  // namespace

void write_result(Forest& forest, int64_t wall_ns, double cost_ticks) {
  const double tick_ns = forest.ticker.nanoseconds_per_tick();
  forest.symbols.read_names();
  const auto path = output_path(forest.settings.output.data());
  const int descriptor = open(path.data(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  int failure = errno;
  if (descriptor >= 0) {
    // Other processes may be appending to the same file.
    TEMP_FAILURE_RETRY(flock(descriptor, LOCK_EX));
    Output out(descriptor);
    out << R"({"phaseprof_calls":1,"pid":)" << getpid() << R"(,"program":")";
    out.escaped(program_invocation_short_name) << R"(","wall_ns":)" << wall_ns << R"(,"cost_ns":)";
    out.real(cost_ticks * tick_ns)
        << R"(,"lost_calls":)" << forest.lost_calls.load() << R"(,"exclude":[)";
    write_excluded(forest.settings.excluded.data(), out);
    write_paths(forest, tick_ns, out << R"(],"nodes":[)");
    failure = (out << "]}\n").flush();
    close(descriptor);
  }
  if (failure != 0) {
    errno = failure;
    dprintf(STDERR_FILENO,
            "phaseprof: cannot write '%s': %m; set PHASEPROF_OUTPUT to another file\n",
            path.data());
  }
}

}  // namespace phaseprof::instrument
