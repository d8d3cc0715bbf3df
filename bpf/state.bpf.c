#include "state.bpf.h"

// The kernel offers its memory-reading helpers only to GPL-compatible programs.
char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct threads_map threads SEC(".maps");
struct processes_map processes SEC(".maps");
struct seen_files_map seen_files SEC(".maps");
struct watched_frames_map watched SEC(".maps");
struct sites_map sites SEC(".maps");
struct ring_map samples SEC(".maps");
struct ring_map events SEC(".maps");
struct ring_map sightings SEC(".maps");
struct ring_map busy SEC(".maps");
struct ring_map file_uses SEC(".maps");
struct ring_map waits SEC(".maps");

const volatile struct pp_settings settings = {};
volatile struct pp_control control = {};
// Every CPU writes these, so they must not share a cache line with what every CPU reads.
struct pp_counters counters __attribute__((aligned(128))) = {};
