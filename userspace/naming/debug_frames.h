#pragma once

#include <memory>
#include <optional>

#include "base/clock.h"
#include "base/fd.h"
#include "model/code_file.h"

namespace phaseprof {

// Finds the unwind tables that the unwinder cannot read by itself: a .debug_frame section that is
// compressed, or that is in a separate debug file. Few files need this, so each search starts a
// sandbox of its own. Samples wait meanwhile, so searches get only a small share of the time.
class DebugFrames {
 public:
  explicit DebugFrames(std::shared_ptr<const Root> own_root) : own_root_(std::move(own_root)) {}

  // Returns a file in memory that holds the section's contents, or an empty Fd if there is no such
  // section. It returns no value if searches have used up their share of the time for now.
  std::optional<Fd> find(const CodeFile& file, const LookupContext& lookup_context);

 private:
  std::shared_ptr<const Root> own_root_;
  Nanos paid_until_{};  // The time at which the searches so far are within their share.
};

}  // namespace phaseprof
