#include "base/deadline.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

namespace phaseprof {
namespace {

// Even a slow network delivers this much well within a deadline.
constexpr size_t kPartBytes = size_t{256} << 10;

std::optional<std::vector<uint8_t>> read_part(int descriptor, uint64_t offset, size_t count) {
  std::vector<uint8_t> bytes(count);
  errno = 0;
  bytes.resize(read_at(descriptor, offset, bytes));
  // A damaged file may point to an impossible offset. That counts as the end of the file, not as an
  // I/O error.
  const bool is_end = errno == 0 || errno == EINTR || errno == EINVAL || errno == EOVERFLOW;
  return bytes.size() == count || is_end ? std::optional(std::move(bytes)) : std::nullopt;
}

}  // namespace

std::optional<std::vector<uint8_t>> try_read(const Fd& file, uint64_t offset, size_t count) {
  std::vector<uint8_t> bytes;
  for (bool has_more = true; has_more && bytes.size() < count;) {
    const size_t wanted = std::min(count - bytes.size(), kPartBytes);
    const auto part = with_deadline(file, [from = offset + bytes.size(), wanted](int descriptor) {
                        return read_part(descriptor, from, wanted);
                      }).value_or(std::nullopt);
    if (!part) {
      return std::nullopt;
    }
    bytes.insert(bytes.end(), part->begin(), part->end());
    has_more = part->size() == wanted;
  }
  return bytes;
}

void wait_for_server(int descriptor) {
  struct statx status {};
  statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE, &status);
}

}  // namespace phaseprof
