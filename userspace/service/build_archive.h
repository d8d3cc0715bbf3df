#pragma once

#include <atomic>
#include <map>
#include <optional>

#include "analysis/history/build_tally.h"
#include "service/config.h"
#include "service/log.h"

namespace phaseprof {

// Writes and prunes the `builds` folder, which analysis/recording/build_folder.h describes. One
// thread at a time may change it.
class BuildArchive {
 public:
  // `log` must outlive this.
  BuildArchive(std::string state_directory, const Log& log);

  // Any thread may ask.
  size_t bytes() const { return bytes_; }

  // Writes the builds that it does not have yet, and returns their entries. Throws if it cannot.
  std::vector<KeptBuild> add(const std::vector<FinishedBuild>& builds, bool writes_json_lines);
  void prune(const Retention& retention, Nanos unix_time);

  // Every build that began before this time has been dealt with. After a crash, the others are
  // found again in the windows from then on.
  std::optional<Nanos> done_until() const;
  void mark_done_until(Nanos unix_time) const;

 private:
  std::vector<KeptBuild> read_index(const std::string& day) const;
  void write_index(const std::string& day, std::vector<KeptBuild>& entries);
  void write_recording(const std::string& day, const FinishedBuild& build);
  void append_json_lines(const std::string& day, const FinishedBuild& build);
  void remove_older_half(const std::string& day);
  void measure(const std::string& day);

  std::string state_directory_;
  std::string folder_;
  const Log& log_;
  std::map<std::string, int64_t> day_bytes_;  // By the path of each day's folder.
  std::atomic<size_t> bytes_ = 0;
};

}  // namespace phaseprof
