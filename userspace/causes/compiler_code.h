// The parts of compilers' code that name a pass, for a compiler whose memory does not say which
// pass is running while its stack does.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "bpf/causes/records.h"
#include "sandbox/answers.h"
#include "unwind/unwinder.h"

namespace phaseprof {

// The named code of one file.
class CodeTable {
 public:
  explicit CodeTable(std::vector<NamedCode> code);

  // The code that holds an ELF address, or null. One with a size of 0 holds only its own address.
  const NamedCode* find(uint64_t address) const;

 private:
  std::vector<NamedCode> code_;  // In order of address.
};

// CompilerRegistry fills this on its thread, and SubjectTable reads it on another.
class CompilerCode {
 public:
  void add(const pp_compiler_key& file, std::vector<NamedCode> code);
  void remove(const pp_compiler_key& file);

  // Null unless the frame is in a file that has been added.
  std::shared_ptr<const CodeTable> table_of(const Frame& frame) const;

 private:
  struct Entry {
    uint64_t change_time = 0;
    std::shared_ptr<const CodeTable> table;
  };

  mutable std::mutex mutex_;
  // By the file's size and the lower half of its inode number, which is what a frame can tell.
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, Entry> files_;
};

// What an interpreter may know of a sample besides its items.
struct CompilerStack {
  std::span<const Frame> frames;  // Leaf first.
  const CompilerCode* code = nullptr;
};

}  // namespace phaseprof
