#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>

#include "base/clock.h"
#include "runtimes/hotspot/jvm_layout.h"
#include "sandbox/answers.h"

namespace phaseprof {

// Answers questions about a JVM's generated code and its methods, and keeps the answers.
//
// The JVM frees code and unloads classes, and reuses their addresses. So an answer that has grown
// old is checked against the memory again. If that can no longer be read, as after the JVM has
// exited, the old answer stands.
class JvmCode {
 public:
  // A piece of generated code: a CodeBlob.
  struct Blob {
    enum class Kind : uint8_t { kStub, kInterpreter, kCompiled };

    Kind kind = Kind::kStub;
    std::string name;
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t frame_bytes = 0;     // With the return address. It is 0 if the size is not fixed.
    uint64_t frame_complete = 0;  // The address from which the frame has been built, or 0.
    // The rest are for a compiled method.
    uint64_t code = 0;
    uint32_t id = 0;
    uint64_t method = 0;
    // A frame that has been deoptimized returns to one of these, and keeps its real return address.
    std::array<uint64_t, 2> deopt_handlers{};
    uint64_t original_pc_offset = 0;

    bool operator==(const Blob&) const = default;
  };

  // One address in a blob.
  struct Place {
    static constexpr size_t kBytesBefore = 24;

    std::array<uint8_t, kBytesBefore + 8> code{};
    // In compiled code, the methods that were inlined there, the innermost first, and then its own.
    std::vector<uint64_t> methods;
  };

  explicit JvmCode(JvmLayout layout) : layout_(std::move(layout)) {}

  const JvmLayout& layout() const { return layout_; }
  // Call it before each walk. Everything is forgotten if there are more entries than that.
  void begin_walk(Nanos time, size_t max_entries);

  // Each returns null if there is no such thing, or it cannot be read. The result is valid until
  // the next call of the same function, or for a Place, of blob_at().
  const Blob* blob_at(JvmMemory& memory, uint64_t address);
  const Place* place_at(JvmMemory& memory, const Blob& blob, uint64_t address);
  const SourceFunction* method_at(JvmMemory& memory, uint64_t address);

 private:
  struct KnownBlob {
    Blob blob;
    int64_t period = 0;
    absl::flat_hash_map<uint64_t, Place> places;
  };

  struct KnownMethod {
    SourceFunction function;
    int64_t period = 0;
  };

  uint64_t find_blob(JvmMemory& memory, uint64_t address) const;
  Blob read_blob(JvmMemory& memory, uint64_t start) const;
  std::vector<uint64_t> read_inlined(JvmMemory& memory, const Blob& blob, uint64_t address) const;
  std::string read_symbol(JvmMemory& memory, uint64_t symbol) const;

  JvmLayout layout_;
  Nanos time_{};
  size_t entries_ = 0;
  std::map<uint64_t, KnownBlob> blobs_;  // By their ends.
  absl::flat_hash_map<uint64_t, KnownMethod> methods_;
};

}  // namespace phaseprof
