#include "naming/guarded_questions.h"

#include <algorithm>
#include <vector>

#include "base/clock.h"
#include "base/deadline.h"

namespace phaseprof {
namespace {

constexpr size_t kPartBytes = size_t{256} << 10;
// Limits the read of a huge file, because its device counts as stalled until the read ends.
constexpr Nanos kLongestReading = std::chrono::seconds(5);

bool ask_server(int descriptor) {
  wait_for_server(descriptor);
  return true;
}

bool read_through(int descriptor) {
  const Nanos deadline = now() + kLongestReading;
  wait_for_server(descriptor);
  std::vector<uint8_t> part(kPartBytes);
  uint64_t offset = 0;
  while (now() < deadline && read_at(descriptor, offset, part) == part.size()) {
    offset += part.size();
  }
  return true;
}

}  // namespace

bool all_answer(std::span<const Fd* const> files) {
  return std::ranges::all_of(files, [](const Fd* file) {
    return !file->guard() || with_deadline(*file, ask_server).has_value();
  });
}

void follow_stuck_child(std::span<const Fd* const> files) {
  for (const Fd* file : files) {
    if (file->guard()) {
      with_deadline(*file, read_through);
    }
  }
}

}  // namespace phaseprof
