#include "capture/ring.h"

#include <bpf/libbpf.h>

#include <cerrno>
#include <utility>

#include "base/error.h"

namespace phaseprof {

Ring::Ring(int map) : ring_(nullptr, ring_buffer__free) {
  const auto deliver = [](void* context, void* record, size_t size) {
    auto* self = static_cast<Ring*>(context);
    try {
      return (*self->reader_)({static_cast<const uint8_t*>(record), size}) ? 0 : -EINTR;
    } catch (...) {
      self->failure_ = std::current_exception();
      return -EINTR;
    }
  };
  ring_.reset(ring_buffer__new(map, deliver, this, nullptr));
  if (!ring_) {
    throw system_error("cannot map a BPF ring", errno);
  }
}

void Ring::consume(const Reader& reader) {
  reader_ = &reader;
  ring_buffer__consume(ring_.get());
  reader_ = nullptr;
  if (failure_) {
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

}  // namespace phaseprof
