// Gathers the samples of each step, with their subjects, over any number of windows.
//
// Which step a process belongs to is written only in the window where the step ends. So the samples
// of a compiler that is still running are held, in a form that does not point into their window,
// until its step appears.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "analysis/causes/name_pool.h"
#include "analysis/recording/selection.h"

namespace phaseprof {

// A SubjectRow that has outlived its window. What the row left unset is null, or 0.
struct HeldSubject {
  std::shared_ptr<const HeldSubject> parent;
  SubjectKind kind = SubjectKind::kNone;
  int line = 0;
  Name name;
  Name category;
  Name file;
  Name arguments;
};

struct SubjectSamples {
  std::shared_ptr<const HeldSubject> leaf;  // Null if the program is not a compiler.
  Name tool;
  std::vector<Name> phases;  // Outermost first.
  int64_t count = 0;
};

class StepJoiner {
 public:
  enum class Detail : uint8_t { kOnlySubjects, kAllSamplesAndPhases };
  // The step is null for a process that is in no step, or whose step did not end in time.
  using Take = std::function<void(const StepRow* step, std::span<const SubjectSamples> samples)>;

  explicit StepJoiner(Detail detail) : detail_(detail) {}

  // Calls `take` once for each step that ends in the window and has samples.
  void add(const Selection& window, const Take& take);
  // Calls `take` for each process that is still held.
  void finish(const Take& take);

  NamePool& names() { return names_; }

 private:
  // Past this number of held sample groups, processes are given out without their steps.
  static constexpr size_t kMaxHeld = 100'000;

  struct Held {
    std::vector<SubjectSamples> samples;
    uint64_t last_window = 0;
  };

  void release_sampled_before(uint64_t window, const Take& take);

  Detail detail_;
  NamePool names_;
  std::string run_;
  uint64_t windows_ = 0;
  std::map<ProcessId, Held> held_;
  size_t held_count_ = 0;
};

}  // namespace phaseprof
