#include "service/window_cutter.h"

#include "model/row_edits.h"

namespace phaseprof {
namespace {

// A window is held in memory, so it ends early at this size.
constexpr size_t kMaxWindowBytes = size_t{16} << 20;

}  // namespace

Batch take_window_batch(Recorder& recorder, Nanos start, Nanos time, bool ends_window) {
  if (ends_window) {
    recorder.end_recording();
  }
  Rows running = recorder.running_work(start, time);
  Batch batch = recorder.take_batch(start, time);
  batch.open = std::move(running);
  batch.ends_window = ends_window;
  batch.forgets_frames = ends_window && recorder.begin_recording(time);
  return batch;
}

Batch WindowCutter::operator()(Recorder& recorder, Nanos start, Nanos time, bool is_last) {
  const bool ends_window =
      is_last || time - std::max(start, last_end_) >= length_ || bytes_ >= kMaxWindowBytes;
  Batch batch = take_window_batch(recorder, start, time, ends_window);
  bytes_ = ends_window ? 0 : bytes_ + bytes_of(batch.rows);
  last_end_ = ends_window ? time : last_end_;
  return batch;
}

}  // namespace phaseprof
