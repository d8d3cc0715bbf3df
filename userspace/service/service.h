#pragma once

#include <functional>
#include <string_view>

#include "service/config.h"

namespace phaseprof {

// Records, and answers requests, until SIGTERM or SIGINT. SIGHUP reads the config again.
// It keeps systemd informed if systemd started it. Any thread may call `log`.
void serve(const ConfigSource& source, const std::function<void(std::string_view)>& log);

}  // namespace phaseprof
