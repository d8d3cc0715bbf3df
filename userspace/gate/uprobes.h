#pragma once

#include <list>
#include <span>
#include <vector>

#include "capture/tracefs.h"
#include "gate/protocol.h"

namespace phaseprof {

// The uprobes of one file, registered with the kernel. There is never a return probe among them.
//
// Registering puts no breakpoint anywhere. The kernel puts them into a process only while a perf
// event is open on one of its threads, and attach() opens those.
class Uprobes {
 public:
  struct Handlers {
    int marker = -1;  // Descriptors of BPF programs.
    int allocator = -1;
  };

  enum class Timing : uint8_t {
    // Breakpoints go into mappings that are made from now on. This takes microseconds.
    kBeforeMapping,
    // They also go into the present ones. Up to Linux 6.12 this waits for an RCU grace period.
    kAfterMapping,
  };

  // Throws if the kernel refuses. `tracefs` must outlive this.
  Uprobes(Tracefs& tracefs, int file, std::span<const ProbeBatch> batches, Handlers handlers);

  // Both functions return perf events, and closing those removes the probes. They throw if the
  // kernel refuses, and return no events if the thread has exited.
  //
  // The thread's future threads and children inherit the events from attach().
  std::vector<Fd> attach(int tid, Timing timing);
  // The events from anchor() are not inherited.
  std::vector<Fd> anchor(int tid, Timing timing = Timing::kBeforeMapping) const;

  // Before Linux 6.12 (7e8b255650fc) the kernel may swap the inherited events of two threads at a
  // context switch, and when one of them exits the other loses its probes. On such a kernel every
  // process that has inherited probes needs an anchor() too. This is known after an attach().
  bool needs_anchors() const { return needs_anchors_; }

  // The slow part of the destructor, which takes tens of milliseconds. Any thread may do it early.
  void unregister();

 private:
  // One batch.
  struct Registered {
    Registered(Tracefs& owner, Tracefs::Event defined)
        : tracefs(owner), event(std::move(defined)) {}
    Registered(const Registered&) = delete;
    Registered& operator=(const Registered&) = delete;
    ~Registered();

    Tracefs& tracefs;
    Tracefs::Event event;
    Fd link;
  };

  std::list<Registered> batches_;
  bool needs_anchors_ = false;
};

}  // namespace phaseprof
