// Random graphs are built by a plain scheduler that shares no code with the replay. The verdict and
// the replay must then agree with it.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>
#include <set>

#include "analysis/builds/critical_path.h"
#include "analysis/builds/prediction.h"
#include "analysis/builds/verdict.h"
#include "tests/support/build_example.h"

namespace phaseprof::test {
namespace {

using namespace std::chrono_literals;

struct Rule {
  Nanos length{};
  std::set<size_t> reads;   // Earlier rules.
  std::set<size_t> awaits;  // These too, but it reads nothing of theirs.
};

std::vector<Rule> random_rules(bool has_ordering) {
  const auto below = [](int64_t limit) {
    return *rc::gen::resize(100, rc::gen::inRange<int64_t>(0, limit));
  };
  std::vector<Rule> rules(1 + below(25));
  for (size_t at = 0; at < rules.size(); ++at) {
    // The last term keeps any two steps from ending at the same time.
    rules[at].length = 200ms * (1 + below(20)) + Nanos(int64_t{1} << at);
    for (int64_t count = at > 0 ? below(3) : 0; count > 0; --count) {
      (has_ordering && below(2) == 0 ? rules[at].awaits : rules[at].reads).insert(below(at));
    }
  }
  return rules;
}

// Whenever a slot is free, starts the first rule that is ready. Returns when each started.
std::vector<Nanos> schedule_rules(const std::vector<Rule>& rules, size_t slots) {
  std::vector<Nanos> starts(rules.size(), -1ns);
  std::multiset<Nanos> ends;
  for (Nanos now{};; now = *ends.begin(), ends.erase(ends.begin())) {
    const auto has_ended = [&](size_t at) {
      return starts[at] >= 0s && starts[at] + rules[at].length <= now;
    };
    for (size_t at = 0; at < rules.size() && ends.size() < slots; ++at) {
      if (starts[at] < 0s && std::ranges::all_of(rules[at].reads, has_ended) &&
          std::ranges::all_of(rules[at].awaits, has_ended)) {
        starts[at] = now;
        ends.insert(now + rules[at].length);
      }
    }
    if (ends.empty()) {
      return starts;
    }
  }
}

Nanos length_of_build(const std::vector<Rule>& rules, size_t slots) {
  const std::vector<Nanos> starts = schedule_rules(rules, slots);
  Nanos end{};
  for (size_t at = 0; at < rules.size(); ++at) {
    end = std::max(end, starts[at] + rules[at].length);
  }
  return end;
}

Recording record_rules(const std::vector<Rule>& rules, size_t slots) {
  const std::vector<Nanos> starts = schedule_rules(rules, slots);
  BuildExample build(64);
  build.add_driver("make", 0s, length_of_build(rules, slots), slots);
  for (size_t at = 0; at < rules.size(); ++at) {
    std::vector<std::string> needs;
    for (const size_t read : rules[at].reads) {
      needs.push_back(std::to_string(read));
    }
    build.add_step(std::to_string(at), starts[at], rules[at].length, needs);
  }
  return {build.finish(), {}};
}

size_t random_slots() {
  return *rc::gen::element(1, 2, 3, 4, 8, 16);
}

bool is_near(double seconds, Nanos time, double tolerance = 1e-6) {
  return std::abs(seconds - to_seconds(time)) < tolerance;
}

RC_GTEST_PROP(Schedules, AReplayOfOneJobPredictsAnyNumberOfJobs, ()) {
  const std::vector<Rule> rules = random_rules(false);
  const size_t slots = random_slots();
  const Recording recording = record_rules(rules, 1);
  RC_ASSERT(is_near(predict(recording, {.jobs = slots}).result.wall_seconds,
                    length_of_build(rules, slots)));
}

RC_GTEST_PROP(Schedules, AnUnchangedReplayTakesAsLongAsTheRecording, ()) {
  const Recording recording = record_rules(random_rules(true), random_slots());
  RC_ASSERT(is_near(predict(recording, {}).result.wall_seconds, recording.wall(), 0.1));
}

RC_GTEST_PROP(Schedules, OrderingIsNeverFoundWhereThereIsNone, ()) {
  const Recording recording = record_rules(random_rules(false), random_slots());
  RC_ASSERT(find_verdict(Selection(recording))->ordering_seconds == 0.0);
}

RC_GTEST_PROP(Schedules, TheChainIsTheBuildWithUnlimitedSlotsAndNoOrdering, ()) {
  std::vector<Rule> rules = random_rules(true);
  const Recording recording = record_rules(rules, random_slots());
  const Verdict verdict = *find_verdict(Selection(recording));
  for (Rule& rule : rules) {
    rule.awaits.clear();
  }
  RC_ASSERT(is_near(verdict.chain_seconds, length_of_build(rules, SIZE_MAX)));
  RC_ASSERT(std::abs(std::accumulate(verdict.shares.begin(), verdict.shares.end(), -1.0)) < 1e-9);
}

RC_GTEST_PROP(Schedules, AStepCanGrowByItsSlackAndNoMore, ()) {
  std::vector<Rule> rules = random_rules(false);
  const Recording recording = record_rules(rules, random_slots());
  const Selection selection(recording);
  const TaskGraph graph = make_task_graph(*build_rows_of(selection));
  const CriticalPath path = find_critical_path(graph);
  for (size_t at = 0; at < graph.tasks.size(); ++at) {
    if (const StepRow* step = graph.tasks[at].step) {
      std::vector<Rule> longer = rules;
      longer[raw(step->id) - 1].length += Nanos(std::llround(path.slack_seconds[at] * 1e9)) + 1s;
      RC_ASSERT(is_near(path.seconds + 1, length_of_build(longer, SIZE_MAX), 1e-5));
    }
  }
}

}  // namespace
}  // namespace phaseprof::test
