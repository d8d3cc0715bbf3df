// What the page says of a build. The answers are those of `report`, `whatif` and `diff`, from the
// same functions.
#include <set>

#include "analysis/advice/scheduling.h"
#include "analysis/builds/chain_links.h"
#include "analysis/builds/prediction.h"
#include "analysis/causes/header_readers.h"
#include "base/error.h"
#include "base/exit_status.h"
#include "exporters/page/page_parts.h"
#include "exporters/views/advice_view.h"
#include "exporters/views/cause_views.h"
#include "exporters/views/diff_view.h"
#include "exporters/views/graph_views.h"
#include "exporters/views/summary_lines.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxPageCauseRows = 1000;
constexpr std::array<std::string_view, 5> kPageSections = {"run", "verdict", "memory", "quality",
                                                           "warning"};
constexpr std::array kReplayedJobs = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128};

// A figure that is not finite, which only a damaged recording gives, becomes null.
void write_figure(JsonWriter& json, std::string_view name, std::optional<double> figure) {
  json.key(name).verbatim(json_of(cell_of(figure)));
}

void write_overview_lines(JsonWriter& json, const Summary& summary) {
  std::vector<SummaryLine> lines = summary_lines(summary, SIZE_MAX);
  std::erase_if(lines,
                [](const SummaryLine& line) { return raw(line.section) >= kPageSections.size(); });
  json.objects("overview", lines, [&json](const SummaryLine& line) {
    std::string heading = line.heading.substr(line.heading.find_first_not_of(' '));
    heading.front() = static_cast<char>(std::toupper(heading.front()));
    json.field("section", kPageSections.at(raw(line.section)))
        .field("heading", heading)
        .field("text", line.text);
  });
}

void write_page_summary(PageWriter& page, const Summary& summary) {
  JsonWriter& json = page.json;
  const auto position = [&page](const StepRow& step) { return page.steps.find(step.id); };
  json.field("title", summary.target).key("summary").open('{');
  json.field("status", summary.exit_status).field("wall", summary.wall_ns);
  json.field("cpu", summary.cpu_ns).field("peakRss", summary.build.peak_rss_bytes);
  json.field("failedSteps", summary.build.failed_steps);
  json.column("firstFailed", summary.build.first_failed, position);
  json.objects("causes", summary.causes, [&json](const TopCause& cause) {
    json.field("kind", cause_kind_name(cause.kind)).field("name", cause.name);
    write_figure(json, "cpu_seconds", cause.cpu_seconds);
    json.field("steps", cause.steps);
  });
  json.close('}').key("verdict");
  if (const std::optional<Verdict>& verdict = summary.build.verdict) {
    json.open('{').field("bound", kBoundNames.at(raw(verdict->bound)));
    json.field("slots", verdict->slots).field("isChainInferred", verdict->is_chain_inferred);
    write_figure(json, "chainSeconds", verdict->chain_seconds);
    write_figure(json, "busyCores", verdict->mean_busy_cores);
    json.key("shares").open('{');
    for (size_t at = 0; at < kBoundNames.size(); ++at) {
      write_figure(json, kBoundNames[at], verdict->shares[at]);
    }
    json.close('}').close('}');
  } else {
    json.null();
  }
}

// What the page needs to draw a step.
void write_step_bar(JsonWriter& json, const StepRow& step, int lane) {
  json.field("name", step.name).field("lane", lane);
  json.field("start", step.start()).field("wall", step.wall);
  json.column("categories", step.cpu_by_category, std::identity());
}

void write_page_steps(PageWriter& page) {
  JsonWriter& json = page.json;
  const Rows& rows = page.recording.rows();
  absl::flat_hash_map<StepId, std::string_view> commands;
  for (const CommandRow& row : rows.commands) {
    commands[row.step_id] = row.text;
  }
  absl::flat_hash_map<StepId, std::vector<int64_t>> needs;
  for (const EdgeRow& edge : rows.edges) {
    if (const int64_t needed = page.steps.find(edge.needs_id); needed >= 0) {
      needs[edge.step_id].push_back(needed);
    }
  }
  const auto slack = find_slack(page.recording);
  const std::vector<int> lanes = lanes_of(page.selection.steps());
  auto lane = lanes.begin();
  json.objects("steps", page.selection.steps(), [&](const StepRow* step) {
    write_step_bar(json, *step, *lane++);
    json.field("id", raw(step->id)).field("source", unless_empty(step->source));
    json.field("tool", step->tool).field("kind", kStepKindNames.at(raw(step->kind)));
    json.field("stage", unless_empty(step->stage ? kStageNames.at(raw(*step->stage)) : ""));
    json.field("command", unless_empty(commands[step->id])).field("cpu", step->cpu_ns);
    json.field("runqueue", step->runqueue_ns).field("ioWait", step->blocked_ns);
    json.column("waits", step->wait_ns, std::identity()).field("peakRss", step->peak_rss_bytes);
    json.field("status", step->wait_status ? Measure(shell_status(*step->wait_status)) : Measure());
    json.field("cache", unless_empty(step->cache ? kCacheResultNames.at(raw(*step->cache)) : ""));
    json.field("oomKilled", step->oom_killed).field("failed", has_failed(*step, page.recording));
    json.column("needs", needs[step->id], std::identity());
    const auto found = slack.find(step);
    write_figure(json, "slackSeconds",
                 found == slack.end() ? std::nullopt : std::optional(found->second));
  });
}

void write_noted_table(PageWriter& page, std::string_view name, const Table& table) {
  page.json.key(name).open('{').column("notes", table.notes, std::identity());
  page.write_rows("rows", table);
  page.json.close('}');
}

void write_page_replays(PageWriter& page, const BuildRows& build) {
  JsonWriter& json = page.json;
  const TaskGraph graph = make_task_graph(build);
  std::set<int> all_jobs;
  for (const int jobs : kReplayedJobs) {
    all_jobs.insert(jobs);
    if (jobs >= std::ssize(build.steps)) {
      break;
    }
  }
  all_jobs.insert(graph.pools[graph.main_pool].slots.value_or(1));
  std::vector<Scenario> scenarios;
  for (const int jobs : all_jobs) {
    for (const int64_t cores : std::set<int64_t>{build.cores, std::max(jobs, 1)}) {
      scenarios.push_back({.jobs = jobs, .cores = cores});
      if (build.has_graph()) {
        scenarios.push_back(
            {.jobs = jobs, .cores = cores, .drops_ordering = true, .lifts_inner_limits = true});
      }
    }
  }
  json.key("replays").open('{').objects("rows", scenarios, [&](const Scenario& scenario) {
    const ReplayResult result = replay_build(build, graph, scenario);
    json.field("jobs", scenario.jobs).field("cores", scenario.cores);
    json.field("dropsOrdering", scenario.drops_ordering).field("peakRss", result.peak_rss_bytes);
    write_figure(json, "wallSeconds", result.wall_seconds);
  });
  json.column("notes", predict(page.recording, {.jobs = *all_jobs.rbegin()}).caveats,
              std::identity());
  json.close('}');
}

// Returns the advice that the causes give.
std::vector<Advice> write_page_causes(PageWriter& page) {
  CauseTotals causes = total_causes(page.selection);
  try {
    require_causes(causes);
  } catch (const Error& error) {
    page.json.field("whyNoCauses", std::string_view(error.what()));
    return {};
  }
  std::vector<Advice> advice = advise(causes);
  count_header_readers(page.selection, kMaxPageCauseRows, causes);
  page.json.key("causes").open('{').field("mostRows", kMaxPageCauseRows);
  page.write_rows("headers", headers_view(causes, kMaxPageCauseRows));
  page.write_rows("templates", templates_view(causes, kMaxPageCauseRows));
  page.write_rows("compiled", compiled_view(causes, kMaxPageCauseRows));
  page.write_rows("passes", passes_view(causes, kMaxPageCauseRows));
  page.json.close('}');
  return advice;
}

}  // namespace

void write_page_build(PageWriter& page, const PageOptions& options) {
  Summary summary = summarize(page.selection);
  summary.warnings.insert(summary.warnings.begin(), options.warnings.begin(),
                          options.warnings.end());
  write_overview_lines(page.json, summary);
  write_page_summary(page, summary);
  write_page_steps(page);
  std::vector<Advice> advice = write_page_causes(page);
  const std::optional<BuildRows> build = build_rows_of(page.selection);
  if (const std::optional<Verdict>& verdict = summary.build.verdict; verdict && build) {
    estimate_wall_savings(*verdict, advice);
    advice = merge_advice(std::move(advice),
                          advise_scheduling(*build, *verdict, summary.build.budget_bytes,
                                            summary.build.peak_rss_bytes),
                          verdict->cores);
    if (!build->steps.empty()) {
      write_noted_table(page, "chain", chain_view(page.selection));
      write_page_replays(page, *build);
    }
  }
  page.write_rows("advice", advice_view(advice));
}

void write_page_comparison(PageWriter& page, const PageOptions::Base& base) {
  JsonWriter& json = page.json;
  json.key("comparison").open('{').field("headline", diff_headline(*base.comparison));
  json.column("notes", base.comparison->notes, std::identity());
  for (const DiffSection& section : diff_sections(*base.comparison, {})) {
    page.write_rows(section.key, section.table);
  }
  json.field("baseWall", base.selection->recording().wall());
  const std::vector<int> lanes = lanes_of(base.selection->steps());
  auto lane = lanes.begin();
  json.objects("baseSteps", base.selection->steps(),
               [&](const StepRow* step) { write_step_bar(json, *step, *lane++); });
  json.close('}');
}

}  // namespace phaseprof
