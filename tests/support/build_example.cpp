#include "tests/support/build_example.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/keys.h"
#include "tests/support/example.h"

namespace phaseprof::test {

BuildExample::BuildExample(int cores) {
  rows.facts = {{fact::kTarget, "build"}};
  rows.counters = {{counter::kExitStatus, 0}, {counter::kUsableCpus, cores}};
  rows.processes = {{ProcessId{1}, std::nullopt, 100, 0}};
}

DriverId BuildExample::add_driver(const std::string& tool, Nanos start, Nanos end, Measure slots,
                                  std::optional<DriverId> parent, Jobserver jobserver) {
  driver_ = static_cast<DriverId>(rows.drivers.size() + 1);
  rows.drivers.push_back({.id = *driver_,
                          .parent_id = parent,
                          .process_id = ProcessId{1},
                          .tool = tool,
                          .directory = parent ? "sub" : "",
                          .end = end,
                          .wall = end - start,
                          .slots = slots,
                          .jobserver = jobserver});
  return *driver_;
}

PathId BuildExample::path_id(const std::string& path) {
  const auto found = std::ranges::find(rows.paths, path, &PathRow::path);
  return found != rows.paths.end()
             ? found->id
             : rows.paths.emplace_back(PathRow{static_cast<PathId>(rows.paths.size() + 1), path})
                   .id;
}

StepRow& BuildExample::add_step(const std::string& name, Nanos start, Nanos wall,
                                const std::vector<std::string>& needs) {
  StepRow step{.id = static_cast<StepId>(rows.steps.size() + 1),
               .name = name,
               .tool = "cc",
               .kind = name.ends_with(".o") ? StepKind::kCompile : StepKind::kOther,
               .driver = driver_ ? rows.drivers.at(raw(*driver_) - 1).tool : "",
               .end = start + wall,
               .wall = wall,
               .cpu_ns = wall.count(),
               .runqueue_ns = 0,
               .blocked_ns = 0,
               .peak_rss_bytes = 100 << 20,
               .wait_status = 0,
               .stage = Stage::kBuild,
               .driver_id = driver_,
               .files_read = 0};
  step.wait_ns.fill(0);
  rows.step_files.push_back({step.id, {}, {path_id("/out/" + name)}});
  rows.steps.push_back(std::move(step));
  for (const std::string& needed : needs) {
    add_read("/out/" + needed, needed, std::ranges::find(rows.steps, needed, &StepRow::name)->end);
  }
  return rows.steps.back();
}

void BuildExample::add_read(const std::string& path, const std::string& writer, Nanos ready) {
  rows.step_files.back().reads.push_back(path_id(path));
  ++*rows.steps.back().files_read;
  if (!writer.empty()) {
    rows.edges.push_back({rows.steps.back().id,
                          std::ranges::find(rows.steps, writer, &StepRow::name)->id, ready,
                          path_id(path)});
  }
}

void BuildExample::make_wait(StepRow& step, WaitReason reason) {
  step.cpu_ns = 0;
  step.wait_ns.at(raw(reason)) = step.wall.count();
}

Rows BuildExample::finish() const {
  Nanos end{};
  for (const StepRow& step : rows.steps) {
    end = std::max(end, step.end);
  }
  for (const DriverRow& driver : rows.drivers) {
    end = std::max(end, driver.end);
  }
  Rows whole = rows;
  whole.counters.push_back({counter::kWallNs, end.count()});
  return whole;
}

void BuildExampleTest::save() const {
  write_recording(path("phaseprof.db"), build_.finish());
}

Row BuildExampleTest::whatif(const std::string& flags) const {
  return parse_rows(run("$PP whatif phaseprof.db --format json " + flags)).at(0);
}

std::string BuildExampleTest::query(const std::string& view, const std::string& program) const {
  // jq 1.7 prints a number as it was written, such as 6.0, unless it has done arithmetic on it.
  return run(
      fmt::format("$PP report phaseprof.db {} --format json | jq -cj '(.. | numbers) += 0 | {}'",
                  view, program));
}

}  // namespace phaseprof::test
