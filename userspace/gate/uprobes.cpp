#include "gate/uprobes.h"

#include <cerrno>

#include "capture/perf_event.h"
#include "gate/late_closing.h"

namespace phaseprof {
namespace {

constexpr int kNotSupported = 524;  // The kernel's own ENOTSUPP.

Error refusal(int code) {
  return Error(code == kNotSupported ? "one of its instructions is not supported"
                                     : errno_text(code));
}

// The BPF program runs whether or not the event is enabled. What `enable_on_exec` does for us is to
// make the kernel skip its search for existing mappings of the file.
perf_event_attr event_attributes(const Tracefs::Event& event, Uprobes::Timing timing) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_TRACEPOINT;
  attributes.config = event.id;
  attributes.disabled = 1;
  attributes.enable_on_exec = timing == Uprobes::Timing::kBeforeMapping ? 1 : 0;
  return attributes;
}

// The kernel denies a held open if it cannot give the gate a descriptor of the file. So the gate
// refuses to keep a descriptor near its limit, and can never run out.
Fd within_limit(Fd kept) {
  constexpr long kSpareDescriptors = 64;
  if (kept.get() >= sysconf(_SC_OPEN_MAX) - kSpareDescriptors) {
    throw system_error("too many processes have probes", EMFILE);
  }
  return kept;
}

void keep(Fd event, std::vector<Fd>& events) {
  if (event) {
    events.push_back(within_limit(std::move(event)));
  } else if (errno != ESRCH) {
    throw refusal(errno);
  }
}

}  // namespace

Uprobes::Registered::~Registered() {
  link.reset();
  tracefs.remove(event.name);
}

// An event on our own thread keeps the probes registered between runs, and carries the BPF program
// for every process. It must not be inherited: from Linux 6.10 the first child to exit would take
// the program along.
Uprobes::Uprobes(Tracefs& tracefs, int file, std::span<const ProbeBatch> batches,
                 Handlers handlers) {
  for (const ProbeBatch& batch : batches) {
    Registered& registered = batches_.emplace_back(tracefs, tracefs.define(file, batch.offsets));
    const Fd own =
        open_perf_event(event_attributes(registered.event, Timing::kBeforeMapping), 0, -1);
    const int program = batch.is_for_allocator ? handlers.allocator : handlers.marker;
    const Fd link = own ? link_to_perf_event(program, own, batch.cookie) : Fd();
    if (!link) {
      throw refusal(errno);
    }
    // If the gate is killed, the opens that it holds must not wait for this slow close.
    registered.link = within_limit(close_one_round_later(close_one_round_later(link)));
  }
}

void Uprobes::unregister() {
  for (Registered& batch : batches_) {
    batch.link.reset();
  }
}

std::vector<Fd> Uprobes::attach(int tid, Timing timing) {
  std::vector<Fd> events;
  for (const Registered& batch : batches_) {
    perf_event_attr attributes = event_attributes(batch.event, timing);
    attributes.inherit = 1;
    // The kernel never swaps events that sample their counts, but older ones refuse to inherit
    // them.
    attributes.sample_type = needs_anchors_ ? 0 : PERF_SAMPLE_READ | PERF_SAMPLE_TID;
    Fd event = open_perf_event(attributes, tid, -1);
    if (!event && errno == EINVAL && !needs_anchors_) {
      needs_anchors_ = true;
      attributes.sample_type = 0;
      event = open_perf_event(attributes, tid, -1);
    }
    keep(std::move(event), events);
  }
  if (needs_anchors_) {
    std::ranges::move(anchor(tid), std::back_inserter(events));
  }
  return events;
}

std::vector<Fd> Uprobes::anchor(int tid, Timing timing) const {
  std::vector<Fd> events;
  for (const Registered& batch : batches_) {
    keep(open_perf_event(event_attributes(batch.event, timing), tid, -1), events);
  }
  return events;
}

}  // namespace phaseprof
