#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/recording/selection.h"

namespace phaseprof {

struct Label {
  enum class Kind : uint8_t {
    kTool,
    kPhase,
    kReason,
    kFunction,
    kInlined,
    kKernel,
    kFile,
    kTemplate,
    kPass
  };

  std::string text;  // With the prefix or suffix of its kind, and without ';'.
  Kind kind = Kind::kFunction;
};

// Makes a name safe for folded stacks. Their readers split at ';', and would take a trailing space
// and number for a count.
std::string foldable(std::string text);
// Readers of folded stacks skip a line that starts with '#', and trim a leading space.
std::string root_label(std::string text);

// Turns samples into paths of labels, root first. Each text gets one number.
class Labeller {
 public:
  explicit Labeller(const Recording& recording)
      : recording_(recording), by_frame_(map_for<std::vector<uint32_t>>(recording.rows().frames)) {}

  // The tool and its phases.
  void add_context(const SelectedSamples& samples, std::vector<uint32_t>& path);
  void add_wait_reason(WaitReason reason, std::vector<uint32_t>& path);
  // Why the stack is not whole, and its functions.
  void add_stack(StackId stack, std::vector<uint32_t>& path);

  std::vector<Label> take_labels() { return std::move(labels_); }

 private:
  uint32_t label(std::string text, Label::Kind kind);
  const std::vector<uint32_t>& labels_of(FrameId frame);

  const Recording& recording_;
  std::vector<Label> labels_;
  absl::flat_hash_map<std::string, uint32_t> ids_;
  IdMap<FrameId, std::vector<uint32_t>> by_frame_;
  absl::flat_hash_map<std::pair<NameId, Label::Kind>, uint32_t> by_name_;
};

}  // namespace phaseprof
