#pragma once

#include <absl/container/node_hash_map.h>

#include <functional>
#include <vector>

#include "model/rows.h"
#include "process/address_space.h"
#include "unwind/module.h"

namespace phaseprof {

struct Frame {
  const CodeFilePtr* file = nullptr;  // Null outside every mapping.
  // The ELF address; in a missing file, the offset; in generated code, the address in memory.
  // For a caller it lies within the call instruction.
  uint64_t address = 0;
  uint64_t inode = 0;  // Of the mapping.
  uint64_t stack_pointer = 0;
};

// Turns a sample's registers and stack bytes into frames. One thread owns it.
class Unwinder {
 public:
  static constexpr size_t kMaxFrames = 16384;

  using Opener = std::function<const CodeFilePtr&(const Mapping&)>;

  // Fills `frames`, leaf first. They are valid as long as the mappings are.
  StackOutcome unwind(const SampleEvent& sample, const AddressSpace& memory, const Opener& open,
                      std::vector<Frame>& frames);

  void forget(FileId file) { modules_.erase(file); }

  // Drops the largest caches if all together have grown too large.
  void trim();

 private:
  absl::node_hash_map<FileId, Module> modules_;
};

}  // namespace phaseprof
