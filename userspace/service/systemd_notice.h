#pragma once

#include <string_view>

namespace phaseprof {

// Sends a line such as "READY=1" to systemd, as sd_notify(3) describes. It does nothing if systemd
// did not start the service.
void notify_systemd(std::string_view state);

}  // namespace phaseprof
