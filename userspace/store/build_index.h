// The list of one day's builds, as a small SQLite file with the one table `builds`.
#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "model/measures.h"

namespace phaseprof {

// What lists and trends need to know of a build.
struct KeptBuild {
  std::string id;
  int64_t start_unix_ns = 0;
  Nanos wall{};
  int64_t cpu_ns = 0;
  Measure peak_rss_bytes;
  std::string driver;
  std::string directory;
  std::string user;
  Owner owner;
  Measure exit_status;
  int64_t steps = 0;
  int64_t failed_steps = 0;
  int64_t cache_hits = 0;
  int64_t cache_misses = 0;
  std::string bound;       // Empty if there is no verdict.
  std::string toolchains;  // As in "cc1plus 12, ld".
  bool is_cut = false;     // Its start or its end was not seen.

  // A label of its owner, or else its `user`, `driver` or `directory`. Empty if it has none.
  std::string label(const std::string& name) const;
  // "success", "failure", or "cut" if that is unknown.
  std::string_view outcome() const {
    if (!exit_status) {
      return "cut";
    }
    return *exit_status == 0 ? "success" : "failure";
  }

  // In the order of the columns. A new column goes at the end, and must allow NULL.
  auto fields() {
    return std::tie(id, start_unix_ns, wall, cpu_ns, peak_rss_bytes, driver, directory, user, owner,
                    exit_status, steps, failed_steps, cache_hits, cache_misses, bound, toolchains,
                    is_cut);
  }
};

// `name` is for messages. Throws if the file is damaged.
std::vector<KeptBuild> read_build_index(int descriptor, const std::string& name);
// The file must be empty.
void write_build_index(int descriptor, const std::string& name, std::vector<KeptBuild>& builds);

}  // namespace phaseprof
