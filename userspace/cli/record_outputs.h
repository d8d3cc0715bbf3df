#pragma once

#include <optional>

#include "base/output_file.h"
#include "cli/caller.h"
#include "cli/commands.h"
#include "cli/scope_files.h"

namespace phaseprof {

// All that `record` leaves: the recording, the exports that were asked for, and the first screen.
class RecordOutputs {
 public:
  // Fails now if any of them cannot be written.
  RecordOutputs(const RecordArguments& arguments, const Caller& caller);

  const OutputFile& recording() const { return recording_; }
  // For when the recording is complete.
  void publish();

 private:
  void print_summary(const Selection& selection) const;

  const RecordArguments& arguments_;
  OutputFile recording_;
  std::optional<OutputFile> folded_;
  std::optional<ScopeFiles> scope_files_;
};

// The line that shows how a recording is going, where there is a terminal for it.
class ProgressLine {
 public:
  // An empty text clears the line.
  void show(const std::string& text);

 private:
  bool is_shown_ = false;
};

}  // namespace phaseprof
