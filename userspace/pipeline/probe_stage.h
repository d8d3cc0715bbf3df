#pragma once

#include <atomic>
#include <variant>

#include "base/channel.h"
#include "files/file_table.h"
#include "pipeline/recorder.h"
#include "probes/prober.h"

namespace phaseprof {

// The thread that owns the Prober. Other threads reach it only through its queue.
class ProbeStage {
 public:
  // `programs` and `files` must outlive this. `report` and `warn` are called on the stage's thread.
  ProbeStage(const ProbeOptions& options, const Programs& programs, FileTable& files,
             ProbedFiles::Report report, Prober::Warn warn);

  // For setting up before run(), and for its results afterwards.
  Prober& prober() { return prober_; }
  // Works until close(). It calls `on_turn` at least every
  // `interval`.
  void run(Nanos interval, const std::function<void()>& on_turn);

  // Any thread may call the rest.

  // Drops the file if too many are waiting. One that stays in use is sighted again.
  void sight(Fd file, const Sighting& sighting);
  void request(ProbeRequests requests) { queue_.push(std::move(requests)); }
  void close() { queue_.close(); }

  // How many sighted files have been queued, and how many of those have been planned.
  uint64_t files_queued() const { return files_queued_; }
  uint64_t files_planned() const { return files_planned_; }
  size_t sites() const { return sites_; }
  int64_t gate_restarts() const { return gate_restarts_; }

 private:
  struct Sighted {
    Fd file;
    std::shared_ptr<const Root> root;
    Sighting sighting;
  };

  void handle(Sighted& sighted);
  void handle(const ProbeRequests& requests);

  const Programs& programs_;
  FileTable& files_;
  Prober prober_;
  Channel<std::variant<Sighted, ProbeRequests>> queue_;
  std::atomic<uint64_t> files_queued_ = 0;
  std::atomic<uint64_t> files_planned_ = 0;
  std::atomic<size_t> sites_ = 0;
  std::atomic<int64_t> gate_restarts_ = 0;
};

}  // namespace phaseprof
