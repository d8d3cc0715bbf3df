#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <vector>

#include "model/rows.h"
#include "naming/perf_map.h"

namespace phaseprof {

// Names the frames in one process's generated (JIT) code from its perf map.
//
// A JIT may describe its code long after that code has run: a JVM with -XX:+DumpPerfMapAtExit does
// so only as it exits. So a frame that the map lacks can be kept waiting for its name. A JIT may
// also reuse an address for other code. A frame is named only once, so its file must then be marked
// stale, which gives later samples new frames.
class GeneratedCode {
 public:
  static constexpr size_t kMaxWaitingFrames = 100'000;

  // `name` is null if the map has none for the frame.
  using Named = std::function<void(const FrameRow& frame, const std::string* name)>;

  void add(const std::vector<FrameRow>& frames, const LookupContext& lookup_context);

  // Reads what is new in the map, and passes on the frames that it names, and the others too unless
  // they `may_wait`. Returns false if some frame that was passed on may have the wrong name: the
  // map now says otherwise, or its file system did not answer.
  bool update(bool may_wait, const Named& named);

 private:
  size_t hash_of_name_at(uint64_t address) const;

  PerfMap map_;
  LookupContext lookup_context_;
  std::vector<FrameRow> waiting_;
  absl::flat_hash_map<uint64_t, size_t>
      given_;  // The hash of the name that each address was given.
};

}  // namespace phaseprof
