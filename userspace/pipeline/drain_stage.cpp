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

void DrainStage::pass_on(DrainedEvents drained) {
  shared_.status.set_losses(capture_.losses());
  shared_.queues.events.push(std::move(drained));
}

// The first sleep after asking to be woken is still a short one, since a record that came just
// before that wakes nobody.
Nanos DrainStage::choose_sleep() {
  const Pace& pace = shared_.options.pace;
  const bool is_idle = now() - capture_.last_activity() >= Pace::kTimeToDoze;
  const bool was_idle = shared_.status.is_dozing.exchange(is_idle);
  if (is_idle != was_idle) {
    shared_.programs.wake_at_next_record(is_idle);
  }
  if (was_idle && !is_idle) {
    shared_.queues.probe_tasks.push(ProbeRequests());
  }
  if (now() < shared_.status.hurry_until.load()) {
    return Pace::kHurriedDrain;
  }
  return is_idle && was_idle ? pace.doze() : pace.drain();
}

void DrainStage::run() {
  Status& status = shared_.status;
  while (!status.is_stopping) {
    capture_.wait(choose_sleep());
    room_ += status.freed_event_bytes.exchange(0);
    const Nanos reading = now();
    add_probe_events();
    pass_on({capture_.drain(reading, room_, queue_bytes_ / 2), reading - Capture::kOrderMargin});
    status.is_event_queue_filling = room_ < queue_bytes_ / 2;
  }
  add_probe_events();
  pass_on({capture_.finish()});
}

}  // namespace phaseprof
