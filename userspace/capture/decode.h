// Turns the kernel's records into plain events. Null for a record that is of no interest.
#pragma once

#include <memory>
#include <span>

#include "bpf/records.h"
#include "capture/cause_texts.h"
#include "model/events.h"

namespace phaseprof {

// For a record from any of our BPF rings.
pp_kind kind_of(std::span<const uint8_t> record);

// Without `keep_stack` a sample keeps its registers only. Without `texts` it has no causes.
std::unique_ptr<Event> decode_bpf_record(std::span<const uint8_t> record, bool keep_stack,
                                         CauseTexts* texts = nullptr);
std::unique_ptr<Event> decode_perf_record(std::span<const uint8_t> record);
Sighting decode_sighting(std::span<const uint8_t> record);

// The approximate size of an event in memory.
size_t bytes_of(const Event& event);

}  // namespace phaseprof
