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

absl::flat_hash_map<ExecId, Instances> phases_by_exec(const Selection& selection) {
  absl::flat_hash_map<ExecId, Instances> phases;
  for (const PhaseRow* phase : selection.phases()) {
    phases[phase->exec_id].push_back(phase);
  }
  return phases;
}

PhaseTotal empty_total(const PhaseRow& phase) {
  return {.phase = phase.name,
          .category = phase.category,
          .count = 0,
          .wall_ns = 0,
          .self_cpu_ns = 0,
          .rss_delta_bytes = 0,
          .used = kNothingUsed};
}

// Finds the spread of the new instances, and combines it with the earlier one by Chan's method.
void add_wall_times(const Instances& instances, PhaseTotal& total, double& squares) {
  const auto wall = [](const PhaseRow* phase) {
    return static_cast<double>((phase->end - phase->start).count());
  };
  const auto added = static_cast<double>(instances.size());
  Spread spread = total.spread.value_or(Spread{0, wall(instances[0]), wall(instances[0])});
  double mean = 0;
  for (const PhaseRow* phase : instances) {
    mean += wall(phase) / added;
    spread.min = std::min(spread.min, wall(phase));
    spread.max = std::max(spread.max, wall(phase));
  }
  for (const PhaseRow* phase : instances) {
    squares += std::pow(wall(phase) - mean, 2);
  }
  const auto earlier = static_cast<double>(*total.count);
  const double count = earlier + added;
  squares += std::pow(mean - spread.mean, 2) * earlier * added / count;
  spread.mean += (mean - spread.mean) * (added / count);
  if (count > 1) {
    spread.deviation = std::sqrt(squares / (count - 1));
  }
  total.spread = spread;
  *total.count += std::ssize(instances);
}

void add_instance(const PhaseRow& phase, PhaseTotal& total) {
  total.is_estimate = total.is_estimate || phase.estimated;
  total.wall_ns = plus(total.wall_ns, (phase.end - phase.start).count());
  total.self_cpu_ns = plus(total.self_cpu_ns, phase.self_cpu_ns);
  total.rss_delta_bytes = plus(total.rss_delta_bytes, phase.end_rss_bytes - phase.start_rss_bytes);
  total.live_bytes = std::max(total.live_bytes, phase.live_bytes);
  accumulate(total.used, phase.used);
  ++total.endings[phase.ending];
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

void add_outside(const ExecRow& exec, const Instances& phases, std::optional<PhaseTotal>& outside) {
  if (!outside) {
    outside = {.phase = std::string(kNoPhase), .count = 0, .wall_ns = 0, .used = kNothingUsed};
  }
  outside->category = exec.category;
  outside->count = plus(outside->count, exec.inherited ? 0 : 1);
  outside->wall_ns = plus(outside->wall_ns, wall_outside(exec, phases).count());
  accumulate(outside->used, used_outside(exec, phases));
  outside->self_cpu_ns = outside->used.cpu_ns;
}

}  // namespace

void PhaseTally::add_samples(const Selection& selection) {
  const Recording& recording = selection.recording();
  for (const SelectedSamples& samples : selection.samples()) {
    for (const SamplePhase& phase : samples.phases) {
      if (phase.sampled != nullptr) {
        PhaseTotal& total = tools_[recording.exec(samples.exec).tool].sampled[*phase.name];
        total.phase = *phase.name;
        total.category = phase.sampled->category;
        total.is_estimate = true;
        total.used.cpu_ns =
            plus(total.used.cpu_ns.value_or(0), samples.count * recording.period().count());
      }
    }
  }
}

void PhaseTally::add_processes(const Selection& selection) {
  const Recording& recording = selection.recording();
  auto phases = phases_by_exec(selection);
  for (const ExecRow* exec : selection.execs()) {
    Tool& tool = tools_[exec->tool];
    tool.cpu_ns = plus(tool.cpu_ns, exec->used.cpu_ns).value_or(tool.cpu_ns);
    has_allocations_ = has_allocations_ || exec->used.allocs.has_value();
    if (selection.has_whole_execs()) {
      add_outside(*exec, phases[exec->id], tool.outside);
    }
  }
  absl::flat_hash_map<Phase*, Instances> instances;
  for (const PhaseRow* row : selection.phases()) {
    Tool& tool = tools_[recording.exec(row->exec_id).tool];
    const auto [entry, is_new] = tool.phases.try_emplace(row->name);
    Phase& phase = entry->second;
    if (is_new) {
      tool.phase_order.push_back(row->name);
      phase.total = empty_total(*row);
      if (row->parent_id && selection.has(*row->parent_id)) {
        phase.parent = recording.phase(*row->parent_id).name;
      }
    }
    add_instance(*row, phase.total);
    instances[&phase].push_back(row);
  }
  for (const auto& [phase, rows] : instances) {
    add_wall_times(rows, phase->total, phase->squares);
  }
  absl::flat_hash_set<ExecId> partial_runs;
  for (const MissedRow& missed : recording.rows().missed) {
    if (selection.has(missed.exec_id)) {
      Tool& tool = tools_[recording.exec(missed.exec_id).tool];
      tool.partial_runs += partial_runs.insert(missed.exec_id).second ? 1 : 0;
      if (missed.phase) {
        tool.unknown_phases.insert(*missed.phase);
      }
    }
  }
}

// A phase's first instance begins after its parent's, so each can go straight to its place.
std::vector<PhaseTotal> PhaseTally::probed_phases(const Tool& tool) {
  std::vector<PhaseTotal> totals;
  for (const std::string& name : tool.phase_order) {
    const Phase& phase = tool.phases.at(name);
    PhaseTotal total = tool.unknown_phases.contains(name)
                           ? PhaseTotal{.phase = name, .category = phase.total.category}
                           : phase.total;
    auto place =
        phase.parent ? std::ranges::find(totals, *phase.parent, &PhaseTotal::phase) : totals.end();
    if (place != totals.end()) {
      total.depth = place->depth + 1;
      place = std::find_if(place + 1, totals.end(),
                           [&total](const PhaseTotal& each) { return each.depth < total.depth; });
    }
    totals.insert(place, std::move(total));
  }
  return totals;
}

std::vector<PhaseTotal> PhaseTally::totals() const {
  std::vector<std::pair<std::string_view, const Tool*>> order;
  order.reserve(tools_.size());
  for (const auto& [name, tool] : tools_) {
    order.emplace_back(name, &tool);
  }
  std::ranges::stable_sort(order, std::greater(),
                           [](const auto& each) { return each.second->cpu_ns; });
  std::vector<PhaseTotal> all;
  for (const auto& [name, tool] : order) {
    std::vector<PhaseTotal> totals = probed_phases(*tool);
    for (const auto& [phase, total] : tool->sampled) {
      totals.push_back(total);
    }
    if (tool->outside && (totals.empty() || tool->outside->used.cpu_ns != 0)) {
      totals.push_back(*tool->outside);
    }
    for (PhaseTotal& total : totals) {
      total.tool = name;
      total.partial_runs = tool->partial_runs;
      all.push_back(std::move(total));
    }
  }
  return all;
}

std::vector<PhaseTotal> total_phases(const Selection& selection) {
  PhaseTally tally;
  tally.add_samples(selection);
  tally.add_processes(selection);
  return tally.totals();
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
    add_to(total,
           selection.has_whole_execs() ? split_cpu(*exec, own) : correct_by_passes(*exec, own));
  }
  return total;
}

}  // namespace phaseprof
