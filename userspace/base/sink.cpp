#include "base/sink.h"

#include <cerrno>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

namespace phaseprof {

void Sink::flush() {
  if (!write_all(descriptor_, buffer_)) {
    throw system_error("cannot write '" + printable(name_) + "'", errno);
  }
  buffer_.clear();
}

}  // namespace phaseprof
