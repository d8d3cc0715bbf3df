#include "tests/fuzz/targets.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace phaseprof::fuzz {

const std::map<std::string_view, Target>& targets() {
  static const std::map<std::string_view, Target> all = {
      {"elf", elf},           {"cfi", cfi},         {"recording", recording}, {"rows", rows},
      {"calls", calls},       {"toml", toml},       {"text", text},           {"command", command},
      {"messages", messages}, {"request", request}, {"runtimes", runtimes}};
  return all;
}

bool run(Target target, std::string_view input) {
  try {
    target(input);
    return true;
  } catch (const Error&) {
    return false;
  }
}

Fd file_with(std::string_view bytes) {
  Fd file(memfd_create("input", MFD_CLOEXEC));
  if (!write_all(file.get(), bytes) || lseek(file.get(), 0, SEEK_SET) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot hold the input");
  }
  return file;
}

}  // namespace phaseprof::fuzz
