#include "unwind_tables/byte_source.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "base/deadline.h"

namespace phaseprof {
namespace {

uint64_t size_of(int descriptor) {
  struct stat status {};
  fstat(descriptor, &status);
  return status.st_size;
}

}  // namespace

std::vector<uint8_t> ByteSource::read(uint64_t offset, size_t count) const {
  if (guarded_ == nullptr) {
    return read_bytes(descriptor_, offset, count);
  }
  auto bytes = *has_failed_ ? std::nullopt : try_read(*guarded_, offset, count);
  if (!bytes) {
    *has_failed_ = true;
    return {};
  }
  return std::move(*bytes);
}

void ByteSource::read_into(uint64_t offset, std::span<uint8_t> into) const {
  if (guarded_ == nullptr) {
    read_at(descriptor_, offset, into);
  } else {
    std::ranges::copy(read(offset, into.size()), into.begin());
  }
}

uint64_t ByteSource::size() const {
  if (guarded_ == nullptr) {
    return size_of(descriptor_);
  }
  const uint64_t size = *has_failed_ ? 0 : with_deadline(*guarded_, size_of).value_or(0);
  if (size == 0) {
    *has_failed_ = true;
  }
  return size;
}

}  // namespace phaseprof
