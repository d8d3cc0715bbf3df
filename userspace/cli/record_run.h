#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/commands.h"
#include "pipeline/pipeline.h"
#include "store/writer.h"

namespace phaseprof {

// A started pipeline that writes one recording, for `record` or for a worker of the service.
class RecordRun {
 public:
  struct Ending {
    std::string target;
    Nanos time{};
    std::optional<int> exit_status;
    Nanos other_cpu{};  // What this process and its children have used that is not overhead.
  };

  // The descriptor must outlive this. `name` is for messages, and any thread may call `warn`.
  RecordRun(const PipelineOptions& options, int descriptor, const std::string& name,
            std::function<void(const std::string&)> warn);

  Pipeline& pipeline() { return pipeline_; }
  // Stops the pipeline and completes the file, with `extra` as its last rows.
  void finish(const RecordArguments& arguments, const Ending& ending,
              const std::function<Rows()>& extra);

 private:
  std::function<void(const std::string&)> warn_;
  RecordingWriter writer_;
  std::vector<CounterRow> totals_;
  Pipeline pipeline_;
};

}  // namespace phaseprof
