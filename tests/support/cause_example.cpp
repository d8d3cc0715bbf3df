#include "tests/support/cause_example.h"

#include "model/keys.h"

namespace phaseprof::test {
namespace {

constexpr Nanos kExamplePeriod = std::chrono::milliseconds(10);

}  // namespace

CauseExample::CauseExample() {
  rows.counters = {{counter::kPeriodNs, kExamplePeriod.count()},
                   {counter::kWallNs, 60'000'000'000}};
  rows.stacks = {{StackId{1}, StackOutcome::kWhole, {}}};
}

SubjectRow CauseExample::file(const std::string& path, std::optional<int> line) {
  return {.kind = SubjectKind::kFile, .name = path, .line = line};
}

SubjectRow CauseExample::instance(const std::string& name, std::string_view category,
                                  const std::string& header) {
  return {.kind = SubjectKind::kTemplate,
          .name = name,
          .category = std::string(category),
          .file = header,
          .line = 7};
}

SubjectRow CauseExample::function(const std::string& name, const std::string& source) {
  return {.kind = SubjectKind::kFunction, .name = name, .file = source, .line = 12};
}

SubjectRow CauseExample::pass(const std::string& name, const std::string& category) {
  return {.kind = SubjectKind::kPass, .name = name, .category = category};
}

SubjectRow CauseExample::none(const std::string& reason) {
  return {.kind = SubjectKind::kNone, .name = reason};
}

void CauseExample::add_step(const std::string& name, const std::string& source) {
  rows.steps.push_back({.id = static_cast<StepId>(rows.steps.size() + 1),
                        .name = name,
                        .source = source,
                        .tool = "g++",
                        .kind = StepKind::kCompile,
                        .end = rows.steps.empty() ? Nanos() : rows.steps.back().end,
                        .cpu_ns = 0,
                        .wait_status = 0});
  add_process("cc1plus");
}

void CauseExample::add_process(const std::string& tool) {
  const auto number = static_cast<uint32_t>(rows.processes.size() + 1);
  rows.processes.push_back({ProcessId{number}, std::nullopt, static_cast<int>(100 + number), 0});
  rows.execs.push_back({.id = ExecId{number},
                        .process_id = ProcessId{number},
                        .tool = tool,
                        .version = "12",
                        .path = "/usr/bin/" + tool,
                        .category = "frontend",
                        .used = {.cpu_ns = 0}});
  rows.steps.back().processes.push_back(ProcessId{number});
}

void CauseExample::add_samples(int count, std::vector<SubjectRow> chain) {
  std::optional<SubjectId> leaf;
  for (SubjectRow& row : chain) {
    row.parent_id = leaf;
    leaf = row.id = static_cast<SubjectId>(rows.subjects.size() + 1);
    rows.subjects.push_back(std::move(row));
  }
  rows.samples.insert(
      rows.samples.end(), count,
      {.exec_id = rows.execs.back().id, .stack_id = StackId{1}, .subject_id = leaf});
  const Nanos time = count * kExamplePeriod;
  StepRow& step = rows.steps.back();
  *rows.execs.back().used.cpu_ns += time.count();
  *step.cpu_ns += time.count();
  step.cpu_by_category[category_index("frontend")] += time.count();
  step.wall += time;
  step.end += time;
}

}  // namespace phaseprof::test
