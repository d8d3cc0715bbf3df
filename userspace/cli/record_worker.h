// The service's side of `record` without root. A worker is a child of the service that makes one
// recording for one user, with the ordinary pipeline, and sends it to that user's client.
#pragma once

#include <string>
#include <vector>

#include "service/config.h"

namespace phaseprof {

inline constexpr const char* kWorkerCommand = "internal-worker";

std::vector<std::string> worker_arguments(const Config& config);

// `words` are those arguments, without the first.
void run_worker(const std::vector<std::string>& words);

}  // namespace phaseprof
