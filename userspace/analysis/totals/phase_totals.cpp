#include "analysis/totals/phase_totals.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "model/arithmetic.h"
#include "model/category_cpu.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

using Instances = std::vector<const PhaseRow*>;

// What is known of one tool.
struct Tool {
  std::vector<const ExecRow*> execs;
  std::vector<std::string_view> phase_order;
  std::map<std::string_view, Instances> instances;
  std::map<std::string_view, PhaseTotal> sampled;
  std::set<ExecId> partial_runs;
  std::set<std::string_view> unknown_phases;
  int64_t cpu_ns = 0;
};

absl::flat_hash_map<ExecId, Instances> phases_by_exec(const Selection& selection) {
  absl::flat_hash_map<ExecId, Instances> phases;
  for (const PhaseRow* phase : selection.phases()) {
    phases[phase->exec_id].push_back(phase);
  }
  return phases;
}

Spread spread_of(const Instances& instances) {
  const auto wall = [](const PhaseRow* phase) {
    return static_cast<double>((phase->end - phase->start).count());
  };
  const auto count = static_cast<double>(instances.size());
  Spread spread{0, wall(instances.front()), wall(instances.front())};
  for (const PhaseRow* phase : instances) {
    spread.mean += wall(phase) / count;
    spread.min = std::min(spread.min, wall(phase));
    spread.max = std::max(spread.max, wall(phase));
  }
  double squares = 0;
  for (const PhaseRow* phase : instances) {
    squares += std::pow(wall(phase) - spread.mean, 2);
  }
  if (instances.size() > 1) {
    spread.deviation = std::sqrt(squares / (count - 1));
  }
  return spread;
}

PhaseTotal total_of(const Instances& instances) {
  PhaseTotal total{.phase = instances.front()->name,
                   .category = instances.front()->category,
                   .count = std::ssize(instances),
                   .wall_ns = 0,
                   .self_cpu_ns = 0,
                   .rss_delta_bytes = 0,
                   .used = kNothingUsed,
                   .spread = spread_of(instances)};
  for (const PhaseRow* phase : instances) {
    total.is_estimate = total.is_estimate || phase->estimated;
    total.wall_ns = plus(total.wall_ns, (phase->end - phase->start).count());
    total.self_cpu_ns = plus(total.self_cpu_ns, phase->self_cpu_ns);
    total.rss_delta_bytes =
        plus(total.rss_delta_bytes, phase->end_rss_bytes - phase->start_rss_bytes);
    total.live_bytes = std::max(total.live_bytes, phase->live_bytes);
    accumulate(total.used, phase->used);
    ++total.endings[phase->ending];
  }
  return total;
}

// `phases` are in the order that they began.
Nanos wall_outside(const ExecRow& exec, const Instances& phases) {
  Nanos outside{};
  Nanos covered_until = exec.start;
  for (const PhaseRow* phase : phases) {
    outside += std::max(phase->start - covered_until, Nanos(0));
    covered_until = std::max(covered_until, phase->end);
  }
  return outside + std::max(exec.end - covered_until, Nanos(0));
}

Measures used_outside(const ExecRow& exec, const Instances& phases) {
  Measures outside = exec.used;
  Measure cpu_ns = exec.used.cpu_ns;
  for (const PhaseRow* phase : phases) {
    cpu_ns = remainder_of(cpu_ns, phase->self_cpu_ns);
    outside.peak_rss_bytes.reset();
    for (const auto part : kSummedMeasures) {
      outside.*part = remainder_of(outside.*part, phase->parent_id ? 0 : phase->used.*part);
    }
  }
  outside.cpu_ns = cpu_ns;
  return outside;
}

PhaseTotal total_outside(const Tool& tool, absl::flat_hash_map<ExecId, Instances>& phases) {
  PhaseTotal total{.phase = std::string(kNoPhase),
                   .category = tool.execs.back()->category,
                   .count = 0,
                   .wall_ns = 0,
                   .used = kNothingUsed};
  for (const ExecRow* exec : tool.execs) {
    total.count = plus(total.count, exec->inherited ? 0 : 1);
    total.wall_ns = plus(total.wall_ns, wall_outside(*exec, phases[exec->id]).count());
    accumulate(total.used, used_outside(*exec, phases[exec->id]));
  }
  total.self_cpu_ns = total.used.cpu_ns;
  return total;
}

std::map<std::string_view, Tool> gather_tools(const Selection& selection) {
  const Recording& recording = selection.recording();
  std::map<std::string_view, Tool> tools;
  for (const ExecRow* exec : selection.execs()) {
    Tool& tool = tools[exec->tool];
    tool.execs.push_back(exec);
    tool.cpu_ns = plus(tool.cpu_ns, exec->used.cpu_ns).value_or(tool.cpu_ns);
  }
  for (const PhaseRow* phase : selection.phases()) {
    Tool& tool = tools[recording.exec(phase->exec_id).tool];
    if (!tool.instances.contains(phase->name)) {
      tool.phase_order.push_back(phase->name);
    }
    tool.instances[phase->name].push_back(phase);
  }
  for (const SelectedSamples& samples : selection.samples()) {
    for (const SamplePhase& phase : samples.phases) {
      if (phase.sampled != nullptr) {
        PhaseTotal& total = tools[recording.exec(samples.exec).tool].sampled[*phase.name];
        total.phase = *phase.name;
        total.category = phase.sampled->category;
        total.is_estimate = true;
        total.used.cpu_ns =
            plus(total.used.cpu_ns.value_or(0), samples.count * recording.period().count());
      }
    }
  }
  for (const MissedRow& missed : recording.rows().missed) {
    if (selection.has(missed.exec_id)) {
      Tool& tool = tools[recording.exec(missed.exec_id).tool];
      tool.partial_runs.insert(missed.exec_id);
      if (missed.phase) {
        tool.unknown_phases.insert(*missed.phase);
      }
    }
  }
  return tools;
}

// A phase's first instance begins after its parent's, so each can go straight to its place.
std::vector<PhaseTotal> probed_phases(const Selection& selection, const Tool& tool) {
  std::vector<PhaseTotal> totals;
  for (const std::string_view name : tool.phase_order) {
    const Instances& instances = tool.instances.at(name);
    PhaseTotal total = total_of(instances);
    if (tool.unknown_phases.contains(name)) {
      total = {.phase = total.phase, .category = total.category};
    }
    auto place = totals.end();
    if (const auto parent = instances.front()->parent_id; parent && selection.has(*parent)) {
      place =
          std::ranges::find(totals, selection.recording().phase(*parent).name, &PhaseTotal::phase);
    }
    if (place != totals.end()) {
      total.depth = place->depth + 1;
      place = std::find_if(place + 1, totals.end(),
                           [&total](const PhaseTotal& each) { return each.depth < total.depth; });
    }
    totals.insert(place, std::move(total));
  }
  return totals;
}

}  // namespace

std::vector<PhaseTotal> total_phases(const Selection& selection) {
  const std::map<std::string_view, Tool> tools = gather_tools(selection);
  std::vector<std::pair<std::string_view, const Tool*>> order;
  order.reserve(tools.size());
  for (const auto& [name, tool] : tools) {
    order.emplace_back(name, &tool);
  }
  std::ranges::stable_sort(order, std::greater(),
                           [](const auto& each) { return each.second->cpu_ns; });
  auto phases = phases_by_exec(selection);
  std::vector<PhaseTotal> all;
  for (const auto& [name, tool] : order) {
    std::vector<PhaseTotal> totals = probed_phases(selection, *tool);
    for (const auto& [phase, total] : tool->sampled) {
      totals.push_back(total);
    }
    if (selection.has_whole_execs()) {
      PhaseTotal outside = total_outside(*tool, phases);
      if (totals.empty() || outside.used.cpu_ns != 0) {
        totals.push_back(std::move(outside));
      }
    }
    for (PhaseTotal& total : totals) {
      total.tool = name;
      total.partial_runs = std::ssize(tool->partial_runs);
      all.push_back(std::move(total));
    }
  }
  return all;
}

CategoryCpu cpu_by_category(const Selection& selection) {
  CategoryCpu total{};
  if (selection.recording().is_outline()) {
    for (size_t at = 0; at < total.size(); ++at) {
      const std::string name = std::string(counter::kCategoryCpuNs) + std::string(kCategories[at]);
      total[at] = selection.recording().counter(name).value_or(0);
    }
    return total;
  }
  absl::flat_hash_map<ExecId, CategoryCpu> of_phases;
  for (const PhaseRow* phase : selection.phases()) {
    add_to(of_phases[phase->exec_id][category_index(phase->category)], phase->self_cpu_ns);
  }
  for (const ExecRow* exec : selection.execs()) {
    const CategoryCpu own = of_phases[exec->id];
    add_to(total, selection.has_whole_execs() ? split_cpu(*exec, own) : own);
  }
  return total;
}

}  // namespace phaseprof
