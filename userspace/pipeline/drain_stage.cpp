#include "pipeline/drain_stage.h"

namespace phaseprof {

DrainStage::DrainStage(Shared& shared, int64_t queue_bytes)
    : shared_(shared),
      queue_bytes_(queue_bytes),
      room_(queue_bytes),
      capture_(shared.programs, shared.options.period, shared.options.pace.timers()) {}

void DrainStage::add_probe_events() {
  Events changes;
  shared_.queues.probe_events.take(changes, {});
  for (std::unique_ptr<Event>& change : changes) {
    capture_.add(std::move(change), room_);
  }
}

void DrainStage::pass_on(Events events) {
  shared_.status.set_losses(capture_.losses());
  if (!events.empty()) {
    shared_.queues.events.push(std::move(events));
  }
}

void DrainStage::run() {
  Status& status = shared_.status;
  while (!status.is_stopping) {
    capture_.wait(now() < status.hurry_until.load() ? Pace::kHurriedDrain
                                                    : shared_.options.pace.drain());
    room_ += status.freed_event_bytes.exchange(0);
    const Nanos reading = now();
    add_probe_events();
    pass_on(capture_.drain(reading, room_, queue_bytes_ / 2));
    status.is_event_queue_filling = room_ < queue_bytes_ / 2;
  }
  add_probe_events();
  pass_on(capture_.finish());
}

}  // namespace phaseprof
