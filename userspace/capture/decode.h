// Turns the kernel's records into plain events. Null for a record that is of no interest.
#pragma once

#include <memory>
#include <span>

#include "model/events.h"

namespace phaseprof {

// Without `keep_stack` a sample keeps its registers only.
std::unique_ptr<Event> decode_bpf_record(std::span<const uint8_t> record, bool keep_stack);
std::unique_ptr<Event> decode_perf_record(std::span<const uint8_t> record);
// Empty for a command, which decode_bpf_record() reads.
std::optional<Sighting> decode_sighting(std::span<const uint8_t> record);

// What holding an event costs.
size_t bytes_of(const Event& event);

}  // namespace phaseprof
