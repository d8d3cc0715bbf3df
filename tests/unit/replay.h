#pragma once

#include <map>

#include "analysis/recording/recording.h"
#include "model/keys.h"
#include "service/window_cutter.h"

namespace phaseprof::test {

using Role = Site::Role;

inline constexpr uint64_t kProbedInode = 77;
inline constexpr SiteId kEnterA{1};
inline constexpr SiteId kLeaveA{2};
inline constexpr SiteId kEnterB{3};
inline constexpr SiteId kLeaveB{4};
inline constexpr SiteId kMark{5};

// Every step takes a millisecond, in which the thread that makes it uses a millisecond of CPU.
class Replay {
 public:
  Replay() {
    a_ = attach(
        1, {{.id = kEnterA, .role = Role::kEnter, .name = "a"}, {.id = kLeaveA, .is_exit = true}});
    attach(2,
           {{.id = kEnterB, .role = Role::kEnter, .name = "b"}, {.id = kLeaveB, .is_exit = true}});
    attach(3, {{.id = kMark, .role = Role::kMark, .name = "mark"}});
  }

  void start(int pid, const std::string& tool = "tool") {
    pid_ = pid;
    cpu_.clear();
    send(StartEvent{.comm = "make"});
    send(AttachEvent{AttachEvent::Kind::kAttached, kProbedInode});
    send(UnmapAllEvent{});
    send(MapEvent{0x1000, 0x2000, {}, {1, kProbedInode}, "/no/such/" + tool});
    send(StartEvent{.kind = StartEvent::Kind::kExec, .executable = {{1, kProbedInode}}});
  }

  // `depth` is that of the function's frame.
  void hit(SiteId site, uint64_t depth, int thread = 0, int64_t recent_peak = 0) {
    cpu_[thread] += 1'000'000;
    send(MarkerEvent{.site = site,
                     .thread = {cpu_[thread]},
                     .process = used(),
                     .memory = {100, recent_peak},
                     .frame = 0x9000 - 0x10 * depth},
         thread);
  }

  void sample(uint64_t pc) {
    SampleEvent event{.thread = {cpu_[0]}};
    event.registers[kProgramCounter] = pc;
    send(event);
  }

  void exit(int wait_status = 0) {
    for (const auto& [thread, cpu] : cpu_) {
      send(EndEvent{.is_thread = true, .usage = {cpu}, .wait_status = wait_status}, thread);
    }
    send(EndEvent{.usage = used(), .wait_status = wait_status});
  }

  void detach_a(MissReason reason) { send(ProbeEvent{ProbeEvent::Kind::kBlocked, a_, {}, reason}); }

  void report_progress() { send(ProgressEvent{used()}); }

  // With what a pipeline would add.
  Batch take_batch(bool ends_window) {
    Batch batch = take_window_batch(recorder_, {}, time_, ends_window);
    batch.totals = {{counter::kStartUnixNs, 1'000'000'000}, {counter::kPeriodNs, 1'000'000}};
    return batch;
  }

  Recorder& recorder() { return recorder_; }
  FileTable& files() { return files_; }

  Rows finish() {
    recorder_.finish(time_);
    return recorder_.take_batch({}, time_).rows;
  }

  // Without its stacks.
  Recording recording() {
    Rows rows = finish();
    rows.stacks.clear();
    rows.counters.push_back({counter::kPeriodNs, 1'000'000});
    return {std::move(rows), {}};
  }

 private:
  Usage used() const {
    Usage total;
    for (const auto& [thread, cpu] : cpu_) {
      total.cpu_ns += cpu;
    }
    return total;
  }

  std::shared_ptr<const ProbeGroup> attach(uint32_t id, std::vector<Site> sites) {
    auto group = std::make_shared<const ProbeGroup>(
        ProbeGroup{GroupId{id}, {}, "/no/such/tool", kProbedInode, std::move(sites)});
    send(ProbeEvent{ProbeEvent::Kind::kPlanned, group});
    return group;
  }

  void send(decltype(Event::what) what, int thread = 0) {
    time_ += std::chrono::milliseconds(1);
    // No such pids exist, so nothing of this machine's is ever opened for them.
    const int pid = 5'000'000 + pid_;
    Event event{time_,          ProcessKey{static_cast<uint64_t>(pid)}, pid, pid + thread, 0,
                std::move(what)};
    recorder_.apply(event);
  }

  FileTable files_;
  Recorder recorder_{{std::chrono::milliseconds(1),
                      {{{"as"}, "assemble", "assemble"}},
                      {},
                      {.is_one_build = false},
                      true},
                     files_,
                     [](int) { return ""; }};
  std::shared_ptr<const ProbeGroup> a_;
  std::map<int, int64_t> cpu_;
  Nanos time_{};
  int pid_ = 0;
};

}  // namespace phaseprof::test
