// The parts of the graph and of waits that real builds cannot reach quickly or at will.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "graph/edges.h"
#include "graph/file_makers.h"
#include "waits/wait_tracker.h"

namespace phaseprof::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

class StepEdges : public testing::Test {
 protected:
  std::vector<std::pair<int, int>> pairs() const {
    std::vector<std::pair<int, int>> found;
    found.reserve(edge_rows_.size());
    for (const EdgeRow& edge : edge_rows_) {
      found.emplace_back(raw(edge.step_id), raw(edge.needs_id));
    }
    return found;
  }

  std::vector<PathRow> path_rows_;
  std::vector<EdgeRow> edge_rows_;
  PathId last_path_{};
  PathTable paths_{path_rows_, last_path_};
  Edges edges_{paths_, edge_rows_};
};

TEST_F(StepEdges, TheyWaitForAWriterWhoseStepEndsLaterAndNameTheLastFile) {
  edges_.add_maker(ProcessId{1});
  edges_.add_step(
      StepId{1}, 10s,
      {{ProcessId{1}, paths_.intern("/b"), 6s}, {ProcessId{1}, paths_.intern("/a"), 5s}});
  EXPECT_THAT(pairs(), IsEmpty());
  edges_.place_in_step(ProcessId{1}, StepId{2});
  ASSERT_THAT(pairs(), ElementsAre(std::pair(1, 2)));
  EXPECT_EQ(edge_rows_[0].ready, 6s);
  ASSERT_EQ(path_rows_.size(), 1);
  EXPECT_EQ(path_rows_[0].path, "/b");
}

TEST_F(StepEdges, AFileThatWasCompletedAfterTheReaderStartedMakesNone) {
  edges_.add_maker(ProcessId{1});
  edges_.place_in_step(ProcessId{1}, StepId{1});
  edges_.add_step(StepId{2}, 10s, {{ProcessId{1}, {}, 10s + 1ms}});
  edges_.add_step(StepId{3}, 10s, {{ProcessId{1}, {}, 10s + 1ms, true}});
  EXPECT_THAT(pairs(), ElementsAre(std::pair(3, 1)));
}

TEST_F(StepEdges, TheyPassThroughCopiesOutsideStepsEvenInACircle) {
  for (const uint32_t process : {1, 2, 3}) {
    edges_.add_maker(ProcessId{process});
  }
  edges_.place_in_step(ProcessId{1}, StepId{1});
  edges_.place_outside_steps(ProcessId{2}, {{ProcessId{1}, {}, 1s}, {ProcessId{3}, {}, 1s}});
  edges_.place_outside_steps(ProcessId{3}, {{ProcessId{2}, {}, 2s}});
  edges_.add_step(StepId{2}, 10s, {{ProcessId{3}, {}, 3s}});
  EXPECT_THAT(pairs(), ElementsAre(std::pair(2, 1)));
}

TEST_F(StepEdges, APathIsKnownByItsNameUntilTwoOthersHaveTakenItsSlot) {
  const auto name = [](uint64_t turn) { return 5 + turn * FileAccess::kNameSlots; };
  const PathKey first = paths_.path_of({.name = name(0), .path = "/a"});
  paths_.path_of({.name = name(1), .path = "/b"});
  EXPECT_EQ(paths_.path_of({.name = name(0)}), first);
  paths_.path_of({.name = name(2), .path = "/c"});
  EXPECT_EQ(paths_.path_of({.name = name(0)}), PathKey{});
}

TEST_F(StepEdges, AFileKeepsOnlyItsLatestWritersAndAReusedInodeNone) {
  FileMakers files(paths_);
  const PathKey log = paths_.intern("/log");
  const Inode inode{1, 2, 0};
  for (uint32_t writer = 1; writer <= FileMakers::kMaxWriters + 10; ++writer) {
    files.add_writer({.version = {inode, writer, writer}}, log, ProcessId{writer}, {});
  }
  const FileMakers::Makers makers = files.makers_of({inode, 9999, 9999}, log);
  EXPECT_EQ(makers.size(), FileMakers::kMaxWriters);
  EXPECT_EQ(makers.front().process, ProcessId{11});
  files.remove(log);
  EXPECT_THAT(files.makers_of({inode, 9999, 9999}, paths_.intern("/other")), IsEmpty());
}

// A process's state in each nanosecond: not alive, awake, or one of the blockers.
constexpr int kNotAlive = -2;
constexpr int kAwake = -1;
constexpr int kMoments = 40;

std::vector<int> add_random_process(std::minstd_rand& random, std::vector<ProcessWaits>& all) {
  std::vector<int> states(kMoments, kNotAlive);
  const auto below = [&random](int limit) { return static_cast<int>(random() % limit); };
  const int start = below(kMoments);
  const int end = start + below(kMoments - start + 1);
  ProcessWaits& process = all.emplace_back(ProcessWaits{{Nanos(start), Nanos(end)}});
  for (int at = start; at < end;) {
    const int until = std::min(at + 1 + below(10), end);
    const int state = below(kBlockers + 1) + kAwake;
    std::fill(states.begin() + at, states.begin() + until, state);
    if (state != kAwake) {
      process.intervals.push_back({Nanos(at), Nanos(until), static_cast<Blocker>(state)});
    }
    at = until;
  }
  return states;
}

TEST(StepWaits, TheSweepAgreesWithLookingAtEveryMoment) {
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must be repeatable.
  for (int turn = 0; turn < 500; ++turn) {
    std::vector<ProcessWaits> processes;
    std::vector<std::vector<int>> states(1 + turn % 4);
    std::ranges::generate(states, [&] { return add_random_process(random, processes); });
    BlockedTimes expected{};
    for (int at = 5; at < kMoments - 5; ++at) {
      const auto any_is = [&](int state) {
        return std::ranges::any_of(states, [&](const auto& each) { return each[at] == state; });
      };
      for (const Blocker blocker :
           {Blocker::kDisk, Blocker::kLock, Blocker::kNetwork, Blocker::kSleep, Blocker::kPipe,
            Blocker::kClients, Blocker::kOther}) {
        if (!any_is(kAwake) && any_is(raw(blocker))) {
          expected.at(raw(blocker)) += 1ns;
          break;
        }
      }
    }
    ASSERT_EQ(sum_step_waits(processes, {5ns, Nanos(kMoments - 5)}), by_reason(expected)) << turn;
  }
}

TEST(StepWaits, BriefWaitsCountOnlyWhereNoOtherProcessCanHaveRun) {
  std::vector<ProcessWaits> processes = {{{0s, 10s}}, {{0s, 4s}}};
  processes[0].brief.at(raw(Blocker::kDisk)) = 5s;
  EXPECT_EQ(sum_step_waits(processes, {0s, 10s}).at(raw(WaitReason::kDisk)), Nanos(1s).count());
}

TEST(StepWaits, ABuildToolWaitsOnlyWhileItHasNoChildrenOrForALock) {
  WaitTracker waits([](ProcessKey /*process*/) { return false; });
  const Process make{ProcessKey{1}, {ProcessId{1}}};
  const Process child{ProcessKey{2}, {ProcessId{2}}};
  waits.begin_process(make, {}, 0s);
  waits.begin_process(child, make.key, 0s);
  waits.add({1s, make.key, {0s, 1s}, Blocker::kLock});
  waits.add({2s, make.key, {1s, 2s}, Blocker::kNetwork});
  waits.end_process(child, 5s, {}, {});
  waits.add({7s, make.key, {2s, 7s}, Blocker::kPipe});
  waits.end_process(make, 7s, {}, {});
  DriverRow driver{.process_id = make.row.id};
  waits.end_driver(driver);
  EXPECT_THAT(driver.wait_ns, ElementsAre(0, 1'000'000'000, 2'000'000'000, 0, 0, 0));
  waits.tend();
  EXPECT_EQ(waits.size(), 0);
}

TEST(StepWaits, WaitsPastTheLimitOnIntervalsStillCount) {
  WaitTracker waits([](ProcessKey /*process*/) { return true; });
  const Process process{ProcessKey{1}, {ProcessId{1}}};
  constexpr int64_t kCount = WaitTracker::kMaxIntervalsOfProcess + 100;
  waits.begin_process(process, {}, 0s);
  for (int64_t at = 0; at < kCount; ++at) {
    waits.add({{}, process.key, {at * 2s, at * 2s + 1s}, Blocker::kSleep});
  }
  waits.end_process(process, kCount * 2s, {}, [] { return true; });
  StepRow step{.end = kCount * 2s, .wall = kCount * 2s, .processes = {process.row.id}};
  waits.end_step(step);
  EXPECT_EQ(step.wait_ns.at(raw(WaitReason::kSleep)), Nanos(kCount * 1s).count());
}

}  // namespace
}  // namespace phaseprof::test
