#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

struct ring_buffer;

namespace phaseprof {

// The reading end of a BPF ring buffer.
class Ring {
 public:
  // Returns whether to continue. Without that, libbpf would never return while producers keep up.
  using Reader = std::function<bool(std::span<const uint8_t>)>;

  explicit Ring(int map);
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  void consume(const Reader& reader);

 private:
  std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> ring_;
  const Reader* reader_ = nullptr;
  std::exception_ptr failure_;
};

}  // namespace phaseprof
