#pragma once

#include "pipeline/recorder.h"

namespace phaseprof {

// A batch for the service. It also has the work that is still running, and may end a window.
Batch take_window_batch(Recorder& recorder, Nanos start, Nanos time, bool ends_window);

// The service's PipelinePlugins::cut. It decides which batches end a window.
class WindowCutter {
 public:
  explicit WindowCutter(Nanos length) : length_(length) {}

  Batch operator()(Recorder& recorder, Nanos start, Nanos time, bool is_last);

 private:
  Nanos length_;
  Nanos last_end_{};
  size_t bytes_ = 0;
};

}  // namespace phaseprof
