#pragma once

#include <string>
#include <string_view>

namespace phaseprof {

// Buffered output to a descriptor that it does not own. Nothing is complete before flush().
class Sink {
 public:
  // `name` is for error messages.
  Sink(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  Sink& operator<<(std::string_view text) {
    buffer_ += text;
    if (buffer_.size() >= kFlushBytes) {
      flush();
    }
    return *this;
  }

  void flush();

 private:
  static constexpr size_t kFlushBytes = size_t{256} << 10;

  int descriptor_;
  std::string name_;
  std::string buffer_;
};

}  // namespace phaseprof
