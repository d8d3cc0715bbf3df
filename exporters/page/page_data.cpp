#include "exporters/page/page_data.h"

#include "analysis/builds/schedule.h"
#include "analysis/stacks/annotation.h"
#include "analysis/stacks/call_tree.h"
#include "analysis/stacks/labeller.h"
#include "analysis/utilization/utilization.h"
#include "base/exit_status.h"
#include "base/text.h"
#include "exporters/encoding/json_writer.h"
#include "exporters/page/packed_columns.h"
#include "exporters/views/summary_lines.h"
#include "model/arithmetic.h"
#include "model/category_cpu.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxAnnotations = 100;
constexpr size_t kMaxMemoryPoints = 100'000;
constexpr size_t kMaxOtherPauses = 12;
constexpr size_t kMaxCommandCharacters = 400;
constexpr std::array<std::string_view, 5> kSections = {"run", "verdict", "memory", "quality",
                                                       "warning"};

struct PauseHelp {
  std::string_view name;
  std::string_view help;
};

constexpr std::array<PauseHelp, 5> kPauseHelp = {{
    {"stop-the-world", "Go stops every goroutine, to start or to finish a collection."},
    {"background", "Go's collector marks on cores of its own; workers on idle cores do not count."},
    {"assist", "A goroutine that allocates quickly is made to mark before it may go on."},
    {"sweep", "Freeing what a collection found unused, mostly on the way to an allocation."},
    {"collect", "gcc marks what is still in use, and compiles nothing meanwhile."},
}};

std::optional<std::string_view> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

// The window lengths of the utilization curve: six for each power of ten from 10 us, and finally
// the whole recording.
std::vector<Nanos> curve_windows(Nanos wall) {
  std::vector<Nanos> windows;
  for (Nanos power(1000); power < wall / 10 && power < Nanos::max() / 100; power *= 10) {
    for (const int factor : {10, 15, 20, 30, 50, 70}) {
      windows.insert(windows.end(), factor * power < wall ? 1 : 0, factor * power);
    }
  }
  windows.push_back(wall);
  return windows;
}

// Returns -1 if `id` has no position.
template <typename Id, typename Number>
int64_t position_of(const absl::flat_hash_map<Id, Number>& positions, Id id) {
  const auto found = positions.find(id);
  return found == positions.end() ? -1 : static_cast<int64_t>(found->second);
}

class PageDataWriter {
 public:
  explicit PageDataWriter(const Selection& selection)
      : selection_(selection), recording_(selection.recording()), summary_(summarize(selection)) {}

  std::string write(const PageOptions& options) {
    json_.open('{').field("title", summary_.target).field("wall", recording_.wall());
    json_.field("period", recording_.period()).field("cores", recording_.usable_cpus());
    write_overview(options);
    write_steps();
    write_programs();
    write_phases();
    write_samples();
    write_memory();
    write_busy_cores();
    write_pauses();
    write_calls();
    SandboxClient own_sandbox;
    write_annotations(options.sandbox != nullptr ? *options.sandbox : own_sandbox);
    json_.column("strings", strings_, std::identity()).key("service");
    if (options.range) {
      json_.open('{')
          .field("since", options.range->since)
          .field("until", options.range->until)
          .close('}');
    } else {
      json_.null();
    }
    return json_.close('}').take() + '\n' + columns_.bytes();
  }

 private:
  size_t text(std::string_view string) {
    const auto [entry, is_new] = string_ids_.try_emplace(string, strings_.size());
    if (is_new) {
      strings_.push_back(string);
    }
    return entry->second;
  }

  void write_overview(const PageOptions& options) {
    summary_.warnings.insert(summary_.warnings.begin(), options.warnings.begin(),
                             options.warnings.end());
    std::vector<SummaryLine> lines = summary_lines(summary_, SIZE_MAX);
    std::erase_if(lines,
                  [](const SummaryLine& line) { return raw(line.section) >= kSections.size(); });
    json_.objects("overview", lines, [this](const SummaryLine& line) {
      std::string heading = line.heading.substr(line.heading.find_first_not_of(' '));
      heading.front() = static_cast<char>(std::toupper(heading.front()));
      json_.field("section", kSections.at(raw(line.section)))
          .field("heading", heading)
          .field("text", line.text);
    });
  }

  void write_steps() {
    const std::vector<int> lanes = lanes_of(selection_.steps());
    absl::flat_hash_set<const StepRow*> chain;
    if (summary_.build.verdict) {
      chain.insert(summary_.build.verdict->chain.begin(), summary_.build.verdict->chain.end());
    }
    absl::flat_hash_map<StepId, std::string> commands;
    for (const CommandRow& row : recording_.rows().commands) {
      commands[row.step_id] = shorten(row.text, kMaxCommandCharacters);
    }
    auto lane = lanes.begin();
    json_.objects("steps", selection_.steps(), [&](const StepRow* step) {
      json_.field("name", step->name).field("source", unless_empty(step->source));
      json_.field("tool", step->tool).field("kind", kStepKindNames.at(raw(step->kind)));
      json_.field("command", unless_empty(commands[step->id])).field("lane", *lane++);
      json_.field("start", step->start()).field("wall", step->wall).field("cpu", step->cpu_ns);
      json_.field("runqueue", step->runqueue_ns).field("peakRss", step->peak_rss_bytes);
      json_.field("status",
                  step->wait_status ? Measure(shell_status(*step->wait_status)) : Measure());
      json_.field("cache",
                  unless_empty(step->cache ? kCacheResultNames.at(raw(*step->cache)) : ""));
      json_.field("oomKilled", step->oom_killed).field("onChain", chain.contains(step));
    });
  }

  void write_programs() {
    const std::vector<const ExecRow*>& execs = selection_.execs();
    for (const ExecRow* exec : execs) {
      programs_.emplace(exec->id, programs_.size());
    }
    absl::flat_hash_map<ExecId, int64_t> in_phases;
    for (const PhaseRow* phase : selection_.phases()) {
      add_to(in_phases[phase->exec_id], phase->self_cpu_ns);
    }
    const auto steps = steps_by_process(selection_.steps());
    json_.key("programs").open('{');
    columns_.add("tool", execs, [this](const ExecRow* exec) { return text(exec->tool); });
    columns_.add("category", execs, [this](const ExecRow* exec) { return text(exec->category); });
    columns_.add("step", execs,
                 [&](const ExecRow* exec) { return position_of(steps, exec->process_id); });
    columns_.add("pid", execs,
                 [this](const ExecRow* exec) { return recording_.process(exec->process_id).pid; });
    columns_.add("start", execs, &ExecRow::start).add("end", execs, &ExecRow::end);
    columns_.add("cpuOutsidePhases", execs, [&](const ExecRow* exec) {
      return selection_.has_whole_execs()
                 ? remainder_of(exec->used.cpu_ns, in_phases[exec->id]).value_or(0)
                 : 0;
    });
    json_.close('}');
  }

  void write_phases() {
    const std::vector<const PhaseRow*>& phases = selection_.phases();
    for (const PhaseRow* phase : phases) {
      phases_.emplace(phase->id, phases_.size());
    }
    json_.key("phases").open('{');
    columns_.add("name", phases, [this](const PhaseRow* phase) { return text(phase->name); });
    columns_.add("category", phases,
                 [this](const PhaseRow* phase) { return text(phase->category); });
    columns_.add("program", phases,
                 [this](const PhaseRow* phase) { return programs_.at(phase->exec_id); });
    columns_.add("parent", phases, [this](const PhaseRow* phase) {
      return position_of(phases_, phase->parent_id.value_or(PhaseId{}));
    });
    columns_.add("thread", phases, [](const PhaseRow* phase) { return phase->tid.value_or(-1); });
    columns_.add("start", phases, &PhaseRow::start).add("end", phases, &PhaseRow::end);
    columns_.add("cpu", phases, [](const PhaseRow* phase) { return phase->used.cpu_ns; });
    columns_.add("selfCpu", phases, &PhaseRow::self_cpu_ns);
    columns_.add("peakRss", phases,
                 [](const PhaseRow* phase) { return phase->used.peak_rss_bytes; });
    json_.close('}');
  }

  // Writes all stacks as a trie, and returns the leaf node of each sample group.
  std::vector<int32_t> write_stacks() {
    using Node = std::pair<int32_t, uint32_t>;
    Labeller labeller(recording_);
    std::vector<Node> nodes;
    absl::flat_hash_map<Node, int32_t> children;
    std::vector<uint32_t> path;
    const auto descend = [&](int32_t node) {
      for (const uint32_t label : path) {
        const auto [child, is_new] = children.try_emplace({node, label}, nodes.size());
        if (is_new) {
          nodes.push_back(child->first);
        }
        node = child->second;
      }
      path.clear();
      return node;
    };
    absl::flat_hash_map<std::pair<int32_t, StackId>, int32_t> known;
    std::vector<int32_t> leaves;
    for (const SelectedSamples& group : selection_.samples()) {
      labeller.add_context(group, path);
      const auto [leaf, is_new] = known.try_emplace({descend(-1), group.stack});
      if (is_new) {
        labeller.add_stack(group.stack, path);
        leaf->second = descend(leaf->first.first);
      }
      leaves.push_back(leaf->second);
    }
    const std::vector<Label> labels = labeller.take_labels();
    json_.key("labels").open('{').column("text", labels, &Label::text);
    json_.column("kind", labels, [](const Label& label) { return int{raw(label.kind)}; })
        .close('}');
    json_.key("nodes").open('{');
    columns_.add("parent", nodes, &Node::first).add("label", nodes, &Node::second);
    json_.close('}');
    return leaves;
  }

  void write_samples() {
    const std::vector<int32_t> leaves = write_stacks();
    const std::vector<SelectedSamples>& groups = selection_.samples();
    json_.key("groups").open('{');
    columns_.add("node", leaves, std::identity());
    columns_.add("program", groups,
                 [this](const SampleGroup& group) { return programs_.at(group.exec); });
    columns_.add("span", groups,
                 [this](const SampleGroup& group) { return position_of(phases_, group.span); });
    columns_.add("sequence", groups,
                 [this](const SampleGroup& group) { return position_of(phases_, group.sequence); });
    std::vector<std::optional<uint32_t>> positions(recording_.samples().size());
    for (uint32_t at = 0; at < groups.size(); ++at) {
      positions[groups[at].position] = at;
    }
    std::vector<TimedSample> samples;
    for (const auto& [time, group] : recording_.sample_times()) {
      if (positions[group]) {
        samples.push_back({time, *positions[group]});
      }
    }
    json_.close('}').key("samples").open('{');
    columns_.add("group", samples, &TimedSample::group).add("time", samples, &TimedSample::time);
    json_.close('}');
  }

  void write_memory() {
    const std::vector<MemoryRow>& rows = recording_.rows().memory;
    const size_t merged = rows.size() / kMaxMemoryPoints + 1;
    std::vector<MemoryRow> peaks;
    for (size_t at = 0; at < rows.size(); ++at) {
      MemoryRow& peak = at % merged == 0 ? peaks.emplace_back(rows[at]) : peaks.back();
      peak.rss_bytes = std::max(peak.rss_bytes, rows[at].rss_bytes);
    }
    json_.key("memory").open('{');
    columns_.add("time", peaks, &MemoryRow::time).add("bytes", peaks, &MemoryRow::rss_bytes);
    json_.close('}');
  }

  // The user has no options for this curve, so it is computed here and not in the browser.
  void write_busy_cores() {
    const std::vector<Nanos> windows = curve_windows(recording_.wall());
    UtilizationSeries busy = busy_cores(recording_).value_or(UtilizationSeries());
    json_.column("windows", windows, std::identity()).key("busy").open('{');
    columns_.add("cores", busy.levels, std::identity()).add("time", busy.times, std::identity());
    limit_to_capacity(busy);
    json_.close('}').objects(
        "busyCurve", utilization_curve({&busy, 1}, windows), [this](const UtilizationPoint& point) {
          json_.field("window", point.window).field("minimum", point.minimum);
          json_.column("quantiles", point.quantiles, std::identity());
          json_.objects("worst", point.worst, [this](const WorstWindow& each) {
            json_.field("start", each.start).field("utilization", each.utilization);
          });
        });
  }

  // Lists the phases that the user can count as pauses: the garbage collector's phases if there are
  // any, and otherwise the first few phases of any kind.
  void write_pauses() {
    const bool has_collector =
        std::ranges::count(selection_.phases(), "gc", &PhaseRow::category) > 0;
    std::vector<std::string_view> names;
    for (const PhaseRow* phase : selection_.phases()) {
      if ((!has_collector || phase->category == "gc") && names.size() < kMaxOtherPauses &&
          std::ranges::count(names, phase->name) == 0) {
        names.emplace_back(phase->name);
      }
    }
    const auto help_of = [](std::string_view name) {
      return std::ranges::find(kPauseHelp, name, &PauseHelp::name);
    };
    std::ranges::stable_sort(names, {}, help_of);
    json_.objects("pauses", names, [&](std::string_view name) {
      const auto* known = help_of(name);
      json_.field("name", name).field("isDefault", has_collector && name != "sweep");
      json_.field("help", has_collector && known != kPauseHelp.end()
                              ? known->help
                              : "Counts the time in this phase as lost.");
    });
  }

  void write_calls() {
    json_.objects("calls", total_calls(selection_), [this](const CallTotal& call) {
      const Tally& wall = call.metrics[0];
      json_.field("label", call.function).field("depth", call.depth).field("count", call.count);
      json_.field("sum", wall.sum.value_or(0)).field("mean", call.mean(0).value_or(0));
      json_.field("min", wall.min).field("max", wall.max).field("stddev", call.deviation(0));
      json_.field("selfPercent", call.self_percent(0).value_or(0))
          .field("throttled", call.throttled);
    });
  }

  void write_annotations(SandboxClient& sandbox) {
    std::vector<HotFunction> functions = hot_functions(selection_);
    functions.resize(std::min(functions.size(), kMaxAnnotations));
    json_.objects("annotations", functions, [&](const HotFunction& function) {
      json_.field("function", foldable(std::string(function.name)));
      json_.field("binary", function.binary).field("samples", function.total);
      json_.objects("instructions", annotate(recording_, function, sandbox),
                    [this](const AnnotatedInstruction& each) {
                      json_.field("address", each.address)
                          .field("text", each.text)
                          .field("samples", each.samples);
                      json_.field("file", unless_empty(each.source)).field("line", each.line);
                    });
    });
  }

  const Selection& selection_;
  const Recording& recording_;
  Summary summary_;
  JsonWriter json_;
  PackedColumns columns_{json_};
  std::vector<std::string_view> strings_;
  absl::flat_hash_map<std::string_view, size_t> string_ids_;
  absl::flat_hash_map<ExecId, size_t> programs_;
  absl::flat_hash_map<PhaseId, size_t> phases_;
};

}  // namespace

std::string page_data(const Selection& selection, const PageOptions& options) {
  return PageDataWriter(selection).write(options);
}

}  // namespace phaseprof
