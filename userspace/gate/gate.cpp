#include "gate/gate.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>

#include "base/text.h"
#include "gate/armed_files.h"
#include "gate/held_opens.h"
#include "gate/kill_timer.h"
#include "gate/process_view.h"
#include "gate/shared_libraries.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;
using Kind = GateMessage::Kind;
using Timing = Uprobes::Timing;
using Reach = Attachments::Reach;

constexpr int kSocket = STDIN_FILENO;
constexpr int kNiceness = -20;
constexpr Nanos kLongestSilence = 1s;
constexpr Nanos kTickInterval = 400ms;
constexpr Nanos kSweepInterval = 10s;
// A request comes in one piece, unless the main process is stopped while it sends a long one.
constexpr Nanos kRequestTime = 500ms;
// An open that was let through has its descriptor within this time.
constexpr Nanos kOpenTime = 1s;
constexpr int kOpensPerTurn = 64;

// Sends a message without blocking. It is dropped if the main process has not been reading.
bool send_news(GateMessage message, std::span<const int> files = {}) {
  pollfd room{kSocket, POLLOUT, 0};
  return poll(&room, 1, 0) == 1 && send_gate_message(kSocket, std::move(message), files);
}

// For the probes of a library. rustc starts a thread for each of up to 256 units of a crate, its
// first thread outlives them, and it forks only to exec.
Reach reach_for(const ProcessView& thread) {
  return thread.tool() == "rustc" ? Reach::kProcessOnly : Reach::kDescendants;
}

class Gate {
 public:
  explicit Gate(std::vector<Fd> parts) : kernel_(std::move(parts)) {}
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;

  // Removes the breakpoints first, then releases the held opens, and unregisters last, as that is
  // slow.
  ~Gate() {
    attachments_.close_all();
    opens_.reset();
    timer_.stop();
  }

  void run() {
    const HeldOpens::Listeners listeners{[this](const Fd& file, int tid) { on_open(file, tid); },
                                         [this](const Fd& file) { on_written(file); }};
    std::array<pollfd, 3> sources = {{{kSocket, POLLIN, 0},
                                      {opens_->descriptor(), POLLIN, 0},
                                      {kernel_.lineage_descriptor(), POLLIN, 0}}};
    do {
      timer_.wind(kLongestSilence);
      poll(sources.data(), sources.size(), milliseconds_until(next_tick_));
      timer_.wind(kLongestSilence);
      for (int turn = 0; turn < kOpensPerTurn && opens_->handle_next(listeners); ++turn) {
        timer_.wind(kLongestSilence);
      }
      attachments_.update();
      attachments_.close_finished();
      libraries_.relax_unused();
      if (now() >= next_tick_) {
        tick();
        timer_.wind(kLongestSilence);
      }
    } while (sources[0].revents == 0 || answer_request());
  }

 private:
  using File = ArmedFiles::File;

  void tick() {
    next_tick_ = now() + (files_.release_one_idle() ? Nanos() : kTickInterval);
    std::erase_if(readers_, [](const auto& entry) { return now() - entry.second > kOpenTime; });
    if (now() >= next_sweep_) {
      // The first sweeps come sooner. A gate that was killed may still be exiting, and until its
      // definitions can be removed they keep their mounts busy.
      next_sweep_ = now() + std::min(kSweepInterval, (now() - started_at_) / 4);
      attachments_.forget_vanished();
      files_.remove_unused_definitions();
      libraries_.remove_deleted();
    }
  }

  // Inspects the file and the thread, and withdraws whatever probes can no longer be trusted.
  pp_inspection inspect(File& file, const Fd& contents, const FileStamp& stamp,
                        const ProcessView& thread) {
    libraries_.guard(stamp);
    const pp_inspection facts = kernel_.inspect(contents, thread.directory());
    attachments_.update();
    // If any fork record was lost, it is unknown which processes have inherited probes.
    if (std::exchange(lineage_lost_, facts.lineage_lost) != facts.lineage_lost) {
      attachments_.detach_all(nullptr, MissReason::kNoGate);
    }
    if (facts.is_being_written != 0 || file.has_changed(stamp)) {
      files_.withdraw(file);
    }
    return facts;
  }

  void on_open(const Fd& contents, int tid) {
    const FileStamp stamp = FileStamp::of(status_of(contents));
    const bool is_tool = libraries_.is_tool(stamp.key());
    const ProcessView thread(tid);
    if (is_tool) {
      if (const pp_inspection facts = kernel_.inspect(contents, thread.directory());
          facts.is_in_target != 0) {
        libraries_.expect(stamp.key(), static_cast<int>(facts.pid));
      }
    }
    if (File* file = files_.find(stamp.key())) {
      on_marked_open(*file, contents, stamp, thread, tid);
    } else if (!is_tool) {
      opens_->stop_guarding(contents);
    }
  }

  void on_marked_open(File& file, const Fd& contents, const FileStamp& stamp,
                      const ProcessView& thread, int tid) {
    const pp_inspection facts = inspect(file, contents, stamp, thread);
    const ProcessKey process{facts.process};
    const bool has_probes = attachments_.covers(process, stamp);
    const bool is_exec = facts.is_in_exec != 0;
    const bool is_wanted = facts.is_in_target != 0 && (is_exec || is_for_tool(file, thread));
    if (!is_wanted && !has_probes) {
      return;
    }
    const std::vector<MapsLine> mappings = is_exec ? std::vector<MapsLine>() : thread.mappings();
    if (!is_exec && !is_in_loader(mappings, facts.program_counter)) {
      readers_[{stamp.key(), process}] = now();
      attachments_.detach_process(process, stamp, MissReason::kReadAsData);
    } else if (has_probes && facts.is_traced != 0) {
      attachments_.detach_process(process, stamp, MissReason::kTraced);
    } else if (is_wanted && !attachments_.has_member(process, stamp)) {
      // The loader also opens a library that turns out to be loaded already, under another name.
      const FileUse use = use_of_file(mappings, stamp.inode);
      const bool is_alone = is_exec || facts.threads == 1;
      attach(file, contents, facts, is_alone ? std::vector{tid} : thread.threads(), use,
             use == FileUse::kNone ? Timing::kBeforeMapping : Timing::kAfterMapping,
             is_exec ? Reach::kDescendants : reach_for(thread));
    }
  }

  void on_written(const Fd& contents) {
    if (File* file = files_.find(FileStamp::of(status_of(contents)).key())) {
      files_.withdraw(*file);
      file->is_reported = send_news({Kind::kChanged}, std::array{contents.get()});
    }
  }

  void attach_running(const Fd& contents, int pid) {
    const FileStamp stamp = FileStamp::of(status_of(contents));
    File* file = files_.find(stamp.key());
    if (file == nullptr) {
      return;
    }
    const ProcessView thread(pid);
    const pp_inspection facts = inspect(*file, contents, stamp, thread);
    if (facts.is_in_target == 0 || attachments_.has_member(ProcessKey{facts.process}, stamp) ||
        !is_for_tool(*file, thread)) {
      return;
    }
    const std::vector<MapsLine> mappings = thread.mappings();
    const FileUse use = use_of_file(mappings, stamp.inode);
    if (use != FileUse::kNone && thread.runs_natively(mappings, stamp.inode)) {
      const bool is_reading = readers_.contains({stamp.key(), ProcessKey{facts.process}});
      attach(*file, contents, facts, thread.threads(), is_reading ? FileUse::kData : use,
             Timing::kAfterMapping, Reach::kDescendants);
    }
  }

  // Many programs load a compiler's libraries, and only some of them have phases there.
  static bool is_for_tool(const File& file, const ProcessView& thread) {
    return file.plan.tools.empty() || matches_any_glob(file.plan.tools, thread.tool());
  }

  static std::optional<MissReason> obstacle(const File& file, const pp_inspection& facts,
                                            FileUse use) {
    if (file.is_stale) {
      return MissReason::kFileChanged;
    }
    if (file.is_refused) {
      return MissReason::kRefused;
    }
    if (use == FileUse::kData || facts.has_file_open != 0) {
      return MissReason::kReadAsData;
    }
    // A debugger reads the program's code, and would take our breakpoints for part of it.
    return facts.is_traced != 0 ? std::optional(MissReason::kTraced) : std::nullopt;
  }

  void attach(File& file, const Fd& contents, const pp_inspection& facts,
              const std::vector<int>& threads, FileUse use, Timing timing, Reach reach) {
    std::optional<MissReason> reason = obstacle(file, facts, use);
    try {
      if (!reason) {
        attachments_.attach(files_.probes_of(file, contents), facts, threads, timing, reach);
        return;
      }
    } catch (const Error& error) {
      reason = MissReason::kRefused;
      file.is_refused = !file.probes;
      send_news({Kind::kRefused, {file.plan.stamp}, 0, error.what()});
    }
    kernel_.report(
        ProcessKey{facts.process},
        {AttachEvent::Kind::kDetached, static_cast<uint32_t>(file.plan.stamp.inode), *reason});
    if (file.is_stale && !file.is_reported && facts.is_being_written == 0) {
      file.is_reported = send_news({Kind::kChanged}, std::array{contents.get()});
    }
  }

  // A writer that opens the file from now on is seen. One that did so earlier either still has it
  // open, or has changed its times.
  void arm(GatePlan plan, const Fd& contents) {
    opens_->guard(contents);
    // A file that was guarded already may have been given a new link or mode meanwhile.
    const File* earlier = files_.find(plan.stamp.key());
    const bool was_guarded = earlier != nullptr && earlier->plan.batches == plan.batches;
    File& file = files_.arm(std::move(plan));
    const bool is_being_written = kernel_.inspect(contents, {}).is_being_written != 0;
    const FileStamp stamp = FileStamp::of(status_of(contents));
    if (is_being_written || (was_guarded ? file.has_changed(stamp) : stamp != file.plan.stamp)) {
      files_.withdraw(file);
    }
    if (file.plan.is_shared_library && !file.plan.is_on_overlay && files_.is_on_root(stamp)) {
      libraries_.add(stamp, contents);
    } else {
      libraries_.remove(stamp.key());
    }
  }

  void carry_out(GateMessage request) {
    if (request.kind == Kind::kForget) {
      files_.forget(request.plan.stamp.key());
      libraries_.remove(request.plan.stamp.key());
    } else if (request.kind == Kind::kAddTool) {
      libraries_.add_tool(request.plan.stamp.key(),
                          request.files.empty() ? nullptr : &request.files.front());
    } else if (request.kind == Kind::kReplace) {
      files_.replace_probes(std::move(request.plan));
    } else if (request.kind == Kind::kAttach) {
      attach_running(request.files.at(0), request.pid);
    } else {
      arm(std::move(request.plan), request.files.at(0));
    }
  }

  // Returns false once the main process has gone.
  bool answer_request() {
    std::optional<GateMessage> request = receive_gate_message(kSocket, now() + kRequestTime);
    if (!request) {
      return false;
    }
    GateMessage answer;
    try {
      carry_out(std::move(*request));
    } catch (const Error& error) {
      answer.problem = error.what();
    }
    return send_gate_message(kSocket, std::move(answer));
  }

  KillTimer timer_;
  KernelSide kernel_;
  Attachments attachments_{kernel_};
  ArmedFiles files_{kernel_, attachments_};
  std::optional<HeldOpens> opens_{std::in_place};
  SharedLibraries libraries_{*opens_, attachments_};
  // When each process last opened each file as data.
  std::map<std::pair<FileKey, ProcessKey>, Nanos> readers_;
  uint64_t lineage_lost_ = 0;
  Nanos started_at_ = now();
  Nanos next_tick_{};
  Nanos next_sweep_{};
};

}  // namespace

void run_gate() {
  prctl(PR_SET_NAME, "phaseprof-gate");
  setpriority(PRIO_PROCESS, 0, kNiceness);
  // Where the scheduler groups processes by session, only the group's niceness counts.
  write_all(open_file("/proc/self/autogroup", O_WRONLY).get(), std::to_string(kNiceness));
  std::optional<GateMessage> start = receive_gate_message(kSocket, now() + 1min);
  if (!start) {
    return;
  }
  std::optional<Gate> gate;
  GateMessage answer;
  try {
    gate.emplace(std::move(start->files));
  } catch (const Error& error) {
    answer.problem = error.what();
  }
  if (send_gate_message(kSocket, std::move(answer)) && gate) {
    gate->run();
  }
}

}  // namespace phaseprof
