#pragma once

#include <optional>
#include <string_view>

#include "base/clock.h"

namespace phaseprof {

// Sends a line such as "READY=1" to systemd, as sd_notify(3) describes. It does nothing if systemd
// did not start the service.
void notify_systemd(std::string_view state);
// The unit's WatchdogSec. There is no value without one, or if it is too long to matter.
std::optional<Nanos> watchdog_timeout();

}  // namespace phaseprof
