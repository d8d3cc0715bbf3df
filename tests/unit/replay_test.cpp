// Constructed events, through the recorder and the analysis.
#include <rapidcheck.h>

#include <csignal>

#include "analysis/phase_totals.h"
#include "analysis/summary.h"
#include "model/keys.h"
#include "pipeline/recorder.h"
#include "tests/support/shell.h"

namespace phaseprof {
namespace {

using Role = Site::Role;

constexpr uint64_t kProbedInode = 77;
constexpr SiteId kEnterA{1};
constexpr SiteId kLeaveA{2};
constexpr SiteId kEnterB{3};
constexpr SiteId kLeaveB{4};
constexpr SiteId kMark{5};

// Every step takes a millisecond, in which the thread that makes it uses a millisecond of CPU.
class Replay {
 public:
  Replay() {
    a_ = attach(1, {{.id = kEnterA, .role = Role::kEnter, .name = "a"}, {.id = kLeaveA, .is_exit = true}});
    attach(2, {{.id = kEnterB, .role = Role::kEnter, .name = "b"}, {.id = kLeaveB, .is_exit = true}});
    attach(3, {{.id = kMark, .role = Role::kMark, .name = "mark"}});
  }

  void start(int pid, const std::string& tool = "tool") {
    pid_ = pid;
    cpu_.clear();
    send(StartEvent{.comm = "make"});
    send(UnmapAllEvent{});
    send(MapEvent{0x1000, 0x2000, {}, {1, kProbedInode}, "/no/such/" + tool});
    send(StartEvent{.kind = StartEvent::Kind::kExec, .executable = {{1, kProbedInode}}});
  }

  // `depth` is that of the function's frame.
  void hit(SiteId site, uint64_t depth, int thread = 0, int64_t recent_peak = 0) {
    cpu_[thread] += 1'000'000;
    send(MarkerEvent{.site = site, .thread = {cpu_[thread]}, .process = used(),
                     .memory = {100, recent_peak}, .frame = 0x9000 - 0x10 * depth}, thread);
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

  void detach_a(MissReason reason) { send(ProbeEvent{ProbeEvent::Kind::kDetached, a_, {}, reason}); }

  Recorder& recorder() { return recorder_; }
  FileTable& files() { return files_; }

  Rows finish() {
    recorder_.finish(time_);
    return recorder_.take_rows({});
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
    auto group = std::make_shared<const ProbeGroup>(ProbeGroup{GroupId{id}, {}, "", kProbedInode, std::move(sites)});
    send(ProbeEvent{ProbeEvent::Kind::kWanted, group});
    send(ProbeEvent{ProbeEvent::Kind::kAttached, group});
    return group;
  }

  void send(decltype(Event::what) what, int thread = 0) {
    time_ += std::chrono::milliseconds(1);
    // No such pids exist, so nothing of this machine's is ever opened for them.
    const int pid = 5'000'000 + pid_;
    Event event{time_, ProcessKey{static_cast<uint64_t>(pid)}, pid, pid + thread, 0, std::move(what)};
    recorder_.apply(event);
  }

  FileTable files_;
  Recorder recorder_{{std::chrono::milliseconds(1), {{{"as"}, "assemble", "assemble"}}}, files_, [](int) { return ""; }};
  std::shared_ptr<const ProbeGroup> a_;
  std::map<int, int64_t> cpu_;
  Nanos time_{};
  int pid_ = 0;
};

TEST(Replays, ASpanInAnotherHasItAsParentAndTakesItsOwnTimeFromIt) {
  Replay replay;
  replay.start(1);
  replay.hit(kEnterA, 1);
  replay.hit(kEnterB, 2, 0, 500);
  replay.hit(kLeaveB, 2, 0, 300);
  replay.hit(kLeaveA, 1);
  replay.exit();
  const std::vector<PhaseRow> phases = replay.finish().phases;
  ASSERT_EQ(phases.size(), 2);
  EXPECT_EQ(phases[0].parent_id, phases[1].id);
  EXPECT_EQ(phases[0].used.peak_rss_bytes, 300);
  EXPECT_EQ(phases[1].used.peak_rss_bytes, 500);
  EXPECT_EQ(phases[1].used.cpu_ns, 3'000'000);
  EXPECT_EQ(phases[1].self_cpu_ns, 2'000'000);
}

TEST(Replays, SpansSayHowTheyEnded) {
  Replay replay;
  replay.start(1);
  replay.hit(kEnterA, 1);
  replay.hit(kEnterB, 2);
  replay.hit(kLeaveA, 1);
  replay.hit(kEnterB, 1);
  replay.exit(SIGKILL);
  std::vector<PhaseEnding> endings;
  for (const PhaseRow& phase : replay.finish().phases) {
    endings.push_back(phase.ending);
  }
  EXPECT_THAT(endings, testing::ElementsAre(PhaseEnding::kUnwound, PhaseEnding::kReturned, PhaseEnding::kKilled));
}

TEST(Replays, WhateverTheHitsThePartsAddUp) {
  EXPECT_TRUE(rc::check([](const std::vector<std::array<uint8_t, 3>>& hits) {
    Replay replay;
    replay.start(1);
    for (const auto& [site, depth, thread] : hits) {
      replay.hit(SiteId{1U + site % 5U}, depth % 4, thread % 3);
    }
    replay.exit();
    const Recording recording = replay.recording();
    int64_t parts = 0;
    for (const PhaseTotal& total : total_phases(Selection(recording))) {
      RC_ASSERT(total.self_cpu_ns.value() <= total.used.cpu_ns.value());
      parts += total.self_cpu_ns.value_or(0);
    }
    RC_ASSERT(parts == std::ssize(hits) * 1'000'000);
  }));
}

TEST(Replays, AToolWithARuleIsOnePhase) {
  Replay replay;
  replay.start(1, "x86_64-linux-gnu-as");
  replay.exit();
  const std::vector<PhaseRow> phases = replay.finish().phases;
  ASSERT_EQ(phases.size(), 1);
  EXPECT_EQ(phases[0].category, "assemble");
}

TEST(Replays, RunsWhileAMarkerWasAwayAreCountedAndOverBudgetMakesItUnknown) {
  Replay replay;
  replay.start(1);
  replay.hit(kEnterA, 1);
  replay.hit(kLeaveA, 1);
  replay.exit();
  replay.detach_a(MissReason::kOverBudget);
  replay.start(2);
  replay.exit();
  const Recording recording = replay.recording();
  const Selection selection(recording);
  EXPECT_THAT(summarize(selection).partial_runs, testing::ElementsAre(testing::Pair("over_budget", 1)));
  EXPECT_EQ(total_phases(selection).at(0).phase, "a");
  EXPECT_EQ(total_phases(selection).at(0).count, std::nullopt);
}

TEST(Replays, AStackSaysWhyItIsCut) {
  Replay replay;
  replay.start(1);
  replay.sample(0x1800);
  replay.sample(0x5000);
  const Rows rows = replay.finish();
  EXPECT_EQ(rows.stacks.at(0).outcome, StackOutcome::kNoFile);
  EXPECT_EQ(rows.stacks.at(1).outcome, StackOutcome::kNoMapping);
}

TEST(Replays, WhatAProcessUsedIsUnknownIfItsEndWasLost) {
  Replay replay;
  replay.start(1);
  replay.hit(kMark, 1);
  const Rows rows = replay.finish();
  EXPECT_EQ(rows.execs.back().used.cpu_ns, std::nullopt);
  EXPECT_EQ(rows.processes.at(0).wait_status, std::nullopt);
  EXPECT_EQ(rows.phases.at(0).used.cpu_ns, std::nullopt);
}

TEST(Replays, TablesReturnToTheirRestingSizeAfterManyProcesses) {
  Replay replay;
  size_t processes = 0;
  for (int pid = 1; pid <= 100'000; ++pid) {
    replay.start(pid, "tool" + std::to_string(pid % 10'000));
    replay.hit(kEnterA, 1);
    replay.sample(0x1800);
    replay.exit();
    processes += replay.recorder().take_rows({}).processes.size();
    replay.recorder().take_name_requests();
  }
  replay.recorder().tend(now() + std::chrono::hours(1));
  EXPECT_EQ(processes, 100'000);
  EXPECT_EQ(replay.recorder().size(), 0);
  EXPECT_EQ(replay.files().size(), 0);
}

}  // namespace
}  // namespace phaseprof
