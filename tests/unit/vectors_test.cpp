// Checks the C++ against the vectors in tests/vectors. The offline page has its own code for the
// same results, which tests/vectors/page_test.js checks against the same vectors.
#include <absl/strings/str_split.h>
#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "analysis/stacks/labelled_stacks.h"
#include "base/fd.h"
#include "base/text.h"
#include "exporters/flame_graph/flame_graph.h"
#include "model/keys.h"
#include "tests/support/example.h"

namespace phaseprof::test {
namespace {

using Vector = nlohmann::json;

class Vectors : public ProfileTest {
 protected:
  static Vector read_vectors(const std::string& name) {
    return Vector::parse(read_file(source_path("tests/vectors/" + name)).value_or(""));
  }
};

Nanos time_in(const Vector& milliseconds) {
  return std::chrono::milliseconds(milliseconds.get<int64_t>());
}

Rows rows_with_pauses(const Vector& vector) {
  Rows rows;
  const Nanos wall = time_in(vector["wall"]);
  rows.counters = {{counter::kWallNs, wall.count()}, {counter::kUsableCpus, vector["cores"]}};
  rows.processes = {{ProcessId{1}}};
  rows.execs = {{.id = ExecId{1}, .process_id = ProcessId{1}, .tool = "program", .end = wall}};
  PhaseId last{};
  for (const Vector& phase : vector["phases"]) {
    const int thread = phase[1];
    rows.phases.push_back({next_id(last), ExecId{1}, std::nullopt,
                           thread < 0 ? std::nullopt : std::optional(thread), phase[0], "gc",
                           time_in(phase[2]), time_in(phase[3])});
  }
  return rows;
}

void expect_point(const Vector& point, const Vector& expected) {
  SCOPED_TRACE("over " + expected["window"].dump() + " ms");
  EXPECT_NEAR(point.at("minimum"), expected["minimum"], 1e-9);
  size_t at = 0;
  for (const char* share : {"0.001", "0.01", "0.05"}) {
    EXPECT_NEAR(point.at("quantiles").at(share), expected["quantiles"][at++], 1e-6) << share;
  }
  const Vector& worst = point.at("worst");
  ASSERT_EQ(worst.size(), expected["worst"].size());
  for (at = 0; at < worst.size(); ++at) {
    EXPECT_NEAR(worst[at].at("start_seconds"), to_seconds(time_in(expected["worst"][at][0])), 1e-9);
    EXPECT_NEAR(worst[at].at("utilization"), expected["worst"][at][1], 1e-9);
  }
}

TEST_F(Vectors, TheUtilizationReportGivesTheBruteForceAnswers) {
  const Vector vectors = read_vectors("utilization.json");
  ASSERT_FALSE(vectors.empty());
  for (const Vector& vector : vectors) {
    SCOPED_TRACE(vector["name"].dump());
    write_recording(path(recording_), rows_with_pauses(vector));
    std::vector<std::string> windows;
    for (const Vector& point : vector["points"]) {
      windows.push_back(point["window"].dump() + "ms");
    }
    const Vector curve = Vector::parse(
        run("$PP report " + recording_ + " utilization --format json --pauses gc --windows " +
            join(windows, ",") + (vector["per_thread"] == true ? " --per-thread" : "")));
    ASSERT_EQ(curve.size(), windows.size());
    for (size_t at = 0; at < curve.size(); ++at) {
      expect_point(curve[at], vector["points"][at]);
    }
  }
}

LabelledStacks stacks_in(const Vector& vector) {
  LabelledStacks all;
  for (const Vector& stack : vector["stacks"]) {
    all.stacks.push_back({.count = stack[1]});
    for (const std::string_view name : split(stack[0].get_ref<const std::string&>(), ';')) {
      const auto known = std::ranges::find(all.labels, name, &Label::text);
      all.stacks.back().labels.push_back(known - all.labels.begin());
      if (known == all.labels.end()) {
        all.labels.push_back({std::string(name)});
      }
    }
  }
  return sorted(std::move(all));
}

// Reads a flame graph as a person does: a box's callers are the boxes drawn above it.
std::multimap<std::string, int64_t> frames_drawn_in(const std::string& svg) {
  struct Box {
    int64_t start = 0;
    int64_t count = 0;
    std::string name;
  };
  std::multimap<int, Box> by_depth;
  for (const std::string_view line : split(svg, '\n')) {
    // <g data-place="START COUNT DEPTH"><title>NAME (...
    if (line.starts_with("<g data-place=")) {
      const std::vector<std::string> words =
          absl::StrSplit(std::string(line), absl::ByAnyChar("\" >"));
      by_depth.emplace(std::stoi(words.at(4)),
                       Box{std::stoll(words.at(2)), std::stoll(words.at(3)), words.at(7)});
    }
  }
  std::multimap<std::string, int64_t> frames;
  for (const auto& [depth, box] : by_depth) {
    std::vector<std::string> names;
    for (const auto& [other_depth, other] : by_depth) {
      if (other_depth <= depth && other.start < box.start + box.count &&
          box.start < other.start + other.count) {
        names.push_back(other.name);
      }
    }
    frames.emplace(join(names, ";"), box.count);
  }
  return frames;
}

TEST_F(Vectors, TheFlameGraphDrawsEachFrameOnceUnderItsCallers) {
  const Vector vectors = read_vectors("flame_graph.json");
  ASSERT_FALSE(vectors.empty());
  for (const Vector& vector : vectors) {
    const Fd file = open_file(path("graph.svg"), O_WRONLY | O_CREAT | O_TRUNC, 0644);
    Sink out(file.get(), "graph.svg");
    write_flame_graph(stacks_in(vector), "title", out);
    out.flush();
    const std::map<std::string, int64_t> expected = vector["frames"];
    EXPECT_THAT(frames_drawn_in(read_file(path("graph.svg")).value_or("")),
                testing::ElementsAreArray(expected))
        << vector["name"];
  }
}

}  // namespace
}  // namespace phaseprof::test
