#include "analysis/history/neighbours.h"

#include <fmt/format.h>
#include <pwd.h>

#include <array>

#include "base/text.h"

namespace phaseprof {

std::string describe_build(const std::string& driver, const std::string& directory,
                           const std::string& user) {
  return fmt::format("{}{}{}, by {}", driver.empty() ? "a job" : driver,
                     directory.empty() ? "" : " in ", directory, user);
}

std::string user_name(int64_t uid) {
  std::array<char, 4096> text{};
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(static_cast<uid_t>(uid), &entry, text.data(), text.size(), &found);
  return found != nullptr ? printable(entry.pw_name) : std::to_string(uid);
}

WindowWork::WindowWork(const Recording& window) {
  absl::flat_hash_map<BuildId, Group*> of_builds;
  std::map<int64_t, std::string> users;
  for (const BuildPartRow& part : window.rows().build_parts) {
    std::string& user = users[part.uid];
    user = user.empty() ? user_name(part.uid) : user;
    const std::string job = part.is_job() ? " (" + part.key + ")" : "";
    of_builds[part.id] =
        &groups_.emplace(describe_build(part.driver, part.directory, user) + job, Group{part.id})
             ->second;
  }
  for (const BuildMemoryRow& row : window.rows().build_memory) {
    if (const auto group = of_builds.find(row.build_id); group != of_builds.end()) {
      group->second->memory.push_back(&row);
    }
  }
  for (const ExecRow& exec : window.rows().execs) {
    if (const auto group = of_builds.find(exec.build_id.value_or(BuildId{}));
        group != of_builds.end()) {
      group->second->execs.push_back(&exec);
      continue;
    }
    const auto unit = exec.owner.find("unit");
    const std::string name = exec.tool + (unit != exec.owner.end() ? " in " + unit->second : "");
    const auto group = groups_.find(name);
    (group != groups_.end() ? group : groups_.emplace(name, Group()))
        ->second.execs.push_back(&exec);
  }
}

std::vector<NeighbourRow> WindowWork::beside(std::span<const BuildId> own,
                                             Interval interval) const {
  std::vector<NeighbourRow> rows;
  for (const auto& [name, group] : groups_) {
    if (group.build && std::ranges::count(own, *group.build) != 0) {
      continue;
    }
    NeighbourRow row;
    for (const ExecRow* exec : group.execs) {
      const Nanos shared =
          std::min(exec->end, interval.end) - std::max(exec->start, interval.start);
      if (shared > Nanos()) {
        row.cpu_ns += std::llround(static_cast<double>(exec->used.cpu_ns.value_or(0)) *
                                   to_seconds(shared) / to_seconds(exec->end - exec->start));
        row.peak_rss_bytes = std::max(row.peak_rss_bytes, exec->used.peak_rss_bytes.value_or(0));
      }
    }
    for (const BuildMemoryRow* memory : group.memory) {
      if (interval.start <= memory->time && memory->time <= interval.end) {
        row.peak_rss_bytes = std::max(row.peak_rss_bytes, memory->rss_bytes);
      }
    }
    if (row.cpu_ns > 0 || row.peak_rss_bytes > 0) {
      row.name = name;
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

void NeighbourTally::add(const std::vector<NeighbourRow>& rows) {
  constexpr size_t kMaxHeldNeighbours = 64;
  for (const NeighbourRow& row : rows) {
    const auto found = std::ranges::find(rows_, row.name, &NeighbourRow::name);
    NeighbourRow& sum = found != rows_.end() ? *found : rows_.emplace_back(NeighbourRow{row.name});
    sum.cpu_ns += row.cpu_ns;
    sum.peak_rss_bytes = std::max(sum.peak_rss_bytes, row.peak_rss_bytes);
    if (rows_.size() > kMaxHeldNeighbours) {
      keep_greatest(kMaxHeldNeighbours / 2);
    }
  }
}

// The one with the most memory stays too.
void NeighbourTally::keep_greatest(size_t count) {
  std::ranges::stable_sort(rows_, std::greater(), &NeighbourRow::cpu_ns);
  const auto largest = std::ranges::max_element(rows_, {}, &NeighbourRow::peak_rss_bytes);
  if (std::cmp_greater_equal(largest - rows_.begin(), count)) {
    std::iter_swap(largest, rows_.begin() + static_cast<ptrdiff_t>(count++));
  }
  for (; rows_.size() > count; rows_.pop_back()) {
    rest_.cpu_ns += rows_.back().cpu_ns;
    rest_.peak_rss_bytes = std::max(rest_.peak_rss_bytes, rows_.back().peak_rss_bytes);
  }
}

std::vector<NeighbourRow> NeighbourTally::finish() {
  constexpr size_t kKeptNeighbours = 5;
  keep_greatest(kKeptNeighbours);
  if (rest_.cpu_ns > 0) {
    rows_.push_back(rest_);
  }
  return std::move(rows_);
}

}  // namespace phaseprof
