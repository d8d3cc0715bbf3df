#include "analysis/comparison/runs.h"

#include "analysis/totals/phase_totals.h"
#include "base/text.h"
#include "model/category_cpu.h"

namespace phaseprof {
namespace {

// Returns a path's last directory and file name. That is the same in every checkout, and is enough
// to tell one crate's build.rs from another's.
std::string_view tail_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos || slash == 0
             ? path
             : path.substr(path.rfind('/', slash - 1) + 1);
}

absl::flat_hash_map<const StepRow*, Runs::StepRun> chosen_phases_by_step(
    const Selection& selection) {
  const Recording& recording = selection.recording();
  const auto steps = steps_by_process(selection.steps());
  absl::flat_hash_map<const StepRow*, Runs::StepRun> parts;
  for (const PhaseRow* phase : selection.phases()) {
    if (const auto step = steps.find(recording.exec(phase->exec_id).process_id);
        step != steps.end()) {
      Runs::StepRun& part = parts[selection.steps()[step->second]];
      CategoryCpu own{};
      own[category_index(phase->category)] = phase->self_cpu_ns;
      add_to(part.cpu, correct_by_passes(recording.exec(phase->exec_id), own));
      part.peak_rss_bytes = std::max(part.peak_rss_bytes, phase->used.peak_rss_bytes.value_or(0));
    }
  }
  return parts;
}

void add_steps(const Selection& selection, Runs& all) {
  absl::flat_hash_map<std::string_view, int> uses(selection.steps().size());
  for (const StepRow* step : selection.steps()) {
    ++uses[step->name];
  }
  absl::flat_hash_map<const StepRow*, Runs::StepRun> parts;
  if (!selection.has_whole_execs()) {
    parts = chosen_phases_by_step(selection);
  }
  all.steps.reserve(uses.size());
  for (const StepRow* step : selection.steps()) {
    const bool is_ambiguous = uses[step->name] > 1 && !step->source.empty();
    Runs::Step& known =
        all.steps[is_ambiguous ? step->name + " (" + std::string(tail_of(step->source)) + ")"
                               : step->name];
    if (known.runs.empty() || known.runs.back().run != all.runs.size()) {
      known.source = base_name(step->source);
      known.runs.push_back({all.runs.size()});
    }
    const Runs::StepRun part = selection.has_whole_execs()
                                   ? Runs::StepRun{0, step->cpu_by_category, step->peak_rss_bytes}
                                   : parts[step];
    Runs::StepRun& run = known.runs.back();
    add_to(run.cpu, part.cpu);
    run.peak_rss_bytes = std::max(run.peak_rss_bytes, part.peak_rss_bytes);
    run.is_cached = run.is_cached || step->cache == CacheResult::kHit;
  }
}

void add_functions(const Selection& selection, Runs& all) {
  const Recording& recording = selection.recording();
  absl::flat_hash_map<NameId, int64_t> counts;
  for (const SampleGroup& group : selection.samples()) {
    if (const std::vector<FrameId>& frames = recording.stack(group.stack).frames; !frames.empty()) {
      counts[recording.symbols(frames.back()).back().function] += group.count;
    }
  }
  const double period = to_seconds(recording.period());
  for (const auto& [name, count] : counts) {
    Runs::Function& function = all.functions[recording.name(name)];
    function.seconds += static_cast<double>(count) * period;
    function.variance += static_cast<double>(count) * period * period;
  }
}

}  // namespace

void Runs::add(const Selection& selection) {
  add_steps(selection, *this);
  add_functions(selection, *this);
  Run& run = runs.emplace_back(Run{to_seconds(selection.recording().wall())});
  run.cpu = cpu_by_category(selection);
  for (const MemoryRow& row : selection.recording().rows().memory) {
    run.peak_rss_bytes = std::max(run.peak_rss_bytes, static_cast<double>(row.rss_bytes));
  }
}

}  // namespace phaseprof
