#pragma once

#include "service/config.h"
#include "service/log.h"

namespace phaseprof {

// Records, and answers requests, until SIGTERM or SIGINT. SIGHUP reads the config again.
// It keeps systemd informed if systemd started it. Any thread may call `log`.
void serve(const ConfigSource& source, const Log& log);

}  // namespace phaseprof
