#include "analysis/builds/rebuilds.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace phaseprof {

RebuildFinder::RebuildFinder(const Recording& recording)
    : steps_(recording.rows().steps),
      is_measured_(!recording.rows().step_files.empty()),
      dependents_(steps_.size()) {
  const Rows& rows = recording.rows();
  auto places = map_for<const StepRow*>(steps_);
  for (const StepRow& step : steps_) {
    places[step.id] = &step;
  }
  for (const EdgeRow& edge : rows.edges) {
    const StepRow* reader = places.find(edge.step_id);
    const StepRow* writer = places.find(edge.needs_id);
    if (reader != nullptr && writer != nullptr) {
      dependents_[writer - steps_.data()].push_back(reader - steps_.data());
    }
  }
  auto by_id = map_for<std::vector<uint32_t>>(rows.paths);
  for (const StepFilesRow& files : rows.step_files) {
    const StepRow* step = places.find(files.step_id);
    // A step that reads back its own output does not run again when that changes.
    const absl::flat_hash_set<PathId> writes(files.writes.begin(), files.writes.end());
    for (const PathId path : files.reads) {
      if (step != nullptr && !writes.contains(path)) {
        by_id[path].push_back(step - steps_.data());
      }
    }
  }
  // A path has several ids if its file was replaced during the build.
  for (const PathRow& path : rows.paths) {
    if (const std::vector<uint32_t> readers = std::move(by_id[path.id]); !readers.empty()) {
      std::vector<uint32_t>& all = readers_[path.path];
      all.insert(all.end(), readers.begin(), readers.end());
    }
  }
}

Rebuild RebuildFinder::rebuild_for(std::string_view path) const {
  const auto found = readers_.find(path);
  if (found == readers_.end()) {
    return {};
  }
  const auto configures = [this](uint32_t at) { return steps_[at].stage == Stage::kConfigure; };
  // A file that only configure reads, such as CMakeLists.txt, does make it run again.
  const bool is_for_configure = std::ranges::all_of(found->second, configures);
  Rebuild rebuild;
  std::vector<bool> is_seen(steps_.size());
  const auto add = [&](uint32_t at) {
    if (!is_seen[at]) {
      is_seen[at] = true;
      rebuild.steps.push_back(&steps_[at]);
      rebuild.cpu_seconds += to_seconds(Nanos(steps_[at].cpu_ns.value_or(0)));
    }
  };
  for (const uint32_t reader : found->second) {
    if (is_for_configure || !configures(reader)) {
      add(reader);
    }
  }
  rebuild.readers = rebuild.steps;
  for (size_t next = 0; next < rebuild.steps.size();) {
    std::ranges::for_each(dependents_[rebuild.steps[next++] - steps_.data()], add);
  }
  return rebuild;
}

std::vector<std::string_view> RebuildFinder::paths_named(std::string_view name) const {
  if (const auto found = readers_.find(name); found != readers_.end()) {
    return {found->first};
  }
  while (name.starts_with("./") || name.starts_with("../")) {
    name.remove_prefix(name.find('/') + 1);
  }
  const std::string ending = "/" + std::string(name);
  std::vector<std::string_view> paths;
  for (const auto& [path, readers] : readers_) {
    if (path.ends_with(ending)) {
      paths.push_back(path);
    }
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace phaseprof
