#pragma once

#include <absl/container/node_hash_map.h>

#include <functional>
#include <vector>

#include "model/rows.h"
#include "process/address_space.h"
#include "unwind/cursor.h"
#include "unwind/module.h"

namespace phaseprof {

struct SourceFunction;

struct Frame {
  const CodeFilePtr* file = nullptr;  // Null if the address is outside every mapping.
  // The address as the ELF file has it. If the file is missing, this is the file offset, and in
  // generated (JIT) code it is the address in memory. In every frame but the leaf, it points into
  // the call instruction.
  uint64_t address = 0;
  uint64_t inode = 0;  // The inode of the mapped file.
  uint64_t stack_pointer = 0;
  // Set in a frame of Python or Java. Its address is then only a number for this function and line.
  const SourceFunction* function = nullptr;
  bool has_exact_stack_pointer = true;  // As in Cursor.
};

// Turns a sample's registers and stack bytes into frames. unwinder.cpp explains the method. An
// Unwinder is not thread-safe.
class Unwinder {
 public:
  static constexpr size_t kMaxFrames = 16384;

  using Opener = std::function<const CodeFilePtr&(const Mapping&)>;
  // Looks for a .debug_frame section of a file that is compressed or in a separate debug file. It
  // returns an empty Fd if there is none, and no value if it cannot look just now.
  using DebugFrameFinder = std::function<std::optional<Fd>(const CodeFile&)>;
  // Is given a cursor in generated code. If it knows the runtime, it adds the frames from there to
  // the native code that called them, moves the cursor to that code, and returns true.
  using GeneratedWalker = std::function<bool(Cursor&, std::vector<Frame>&)>;

  // Fills `frames`, leaf first. The frames point into `memory`, and are valid as long as its
  // mappings are.
  StackOutcome unwind(const SampleEvent& sample, const AddressSpace& memory, const Opener& open,
                      std::vector<Frame>& frames, const DebugFrameFinder& find_debug_frame = {},
                      const GeneratedWalker& walk_generated = {});

  void forget(FileId file) { modules_.erase(file); }

  // If the cached unwind tables exceed their memory limit, drops those of the largest files.
  void trim();

 private:
  absl::node_hash_map<FileId, Module> modules_;
};

}  // namespace phaseprof
