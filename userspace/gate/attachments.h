#pragma once

#include <absl/container/flat_hash_map.h>

#include <list>
#include <memory>

#include "gate/kernel_side.h"

namespace phaseprof {

// Which processes have the probes of which files. Every change is reported to the recording.
//
// Perf events are opened on one process, and the kernel gives them to all of its future
// descendants, so a forked child has its probes from its first instruction. A descendant that runs
// another program still has the events, but no breakpoints, as it does not map the file. This class
// follows those forks and exits, so that it knows whom each event covers and when it can be closed.
class Attachments {
 public:
  // The kernel takes about 0.2 ms to copy an event to a new thread or process. Threads share their
  // process's breakpoints anyway, so they need no copies as long as the first thread lives.
  enum class Reach : uint8_t { kDescendants, kProcessOnly };

  // A file that has its uprobes registered.
  struct Probes {
    FileStamp file;
    Uprobes uprobes;
  };
  using ProbesPtr = std::shared_ptr<Probes>;

  // `kernel` must outlive this.
  explicit Attachments(KernelSide& kernel) : kernel_(kernel) {}

  // Catches up with forks and exits. Call it before asking who has probes.
  void update();
  // Closes the events of processes that have ended. That can wait until nobody is being held.
  void close_finished();
  // Closes all of them, and reports nothing.
  void close_all() { families_.clear(); }
  // To be called now and then.
  void forget_vanished();

  // Whether a mapping of that file that the process made now would get breakpoints.
  bool covers(ProcessKey process, const FileStamp& file) const;
  // Like covers(), but false for a parent that is covered only because a vfork() child shares its
  // memory.
  bool has_member(ProcessKey process, const FileStamp& file) const;
  bool covers_any_process(const FileStamp& file) const;
  bool is_in_use(const ProbesPtr& probes) const;

  // Gives a process the probes, through those of its threads. Throws if the kernel refuses.
  void attach(const ProbesPtr& probes, const pp_inspection& process,
              const std::vector<int>& threads, Uprobes::Timing timing, Reach reach);
  // Takes that file's breakpoints out of one process. Its relatives keep theirs.
  void detach_process(ProcessKey process, const FileStamp& file, MissReason reason);
  // Takes them out of every process; with null, those of every file.
  void detach_all(const ProbesPtr& probes, MissReason reason);
  // Moves every process from one set of a file's probes to another, with no hit lost in between.
  void replace(const ProbesPtr& from, const ProbesPtr& to);

 private:
  struct Member {
    int pid = 0;
    std::vector<Fd> anchors;
    // Without events, it has only the breakpoints in the memory that it got from its parent.
    bool has_events = true;
  };

  // The events that were opened on one process, and the living processes that have them.
  struct Family {
    ProbesPtr probes;
    Reach reach = Reach::kDescendants;
    std::vector<Fd> events;
    absl::flat_hash_map<ProcessKey, Member> members;
    // Breakpoints belong to an address space. Until the first member has finished its exec, the
    // events also cover the parent that started it with vfork().
    ProcessKey vfork_parent{};

    bool covers(ProcessKey process, const FileStamp& file) const;
  };
  using Families = std::list<Family>;

  bool open_family(const ProbesPtr& probes, ProcessKey process, int pid,
                   const std::vector<int>& threads, Uprobes::Timing timing, Reach reach);
  void break_up(Families::iterator family, const ProbesPtr& successor, ProcessKey left_out,
                MissReason reason);
  static void on_fork(Family& family, const pp_lineage& fork);
  static void on_exec(Family& family, ProcessKey process);

  KernelSide& kernel_;
  Families families_;
};

}  // namespace phaseprof
