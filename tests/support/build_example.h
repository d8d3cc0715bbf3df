#pragma once

#include <string>

#include "analysis/builds/build_rows.h"
#include "tests/support/profile.h"

namespace phaseprof::test {

// Constructs the recording of a build whose files were watched.
class BuildExample {
 public:
  explicit BuildExample(int cores = 8);

  // Steps that are added afterwards belong to this run of a build tool.
  DriverId add_driver(const std::string& tool, Nanos start, Nanos end, Measure slots,
                      std::optional<DriverId> parent = {}, Jobserver jobserver = Jobserver::kNone);
  void use_driver(std::optional<DriverId> driver) { driver_ = driver; }
  // A step that uses one core and 100 MiB throughout, and writes the file /out/NAME. `needs` has
  // the names of the steps whose files it reads.
  StepRow& add_step(const std::string& name, Nanos start, Nanos wall,
                    const std::vector<std::string>& needs = {});
  // The step that was added last reads this file. If `writer` is given, that step wrote it.
  void add_read(const std::string& path, const std::string& writer = "", Nanos ready = {});
  // Makes the step wait throughout, instead of computing.
  static void make_wait(StepRow& step, WaitReason reason);

  // The build ends with its last step or build tool.
  Rows finish() const;

  Rows rows;

 private:
  PathId path_id(const std::string& path);

  std::optional<DriverId> driver_;
};

class BuildExampleTest : public ProfileTest {
 protected:
  void save() const;
  std::string screen() const { return run("$PP report phaseprof.db"); }
  Row whatif(const std::string& flags) const;
  // The result of a jq program on a view, without its line break.
  std::string query(const std::string& view, const std::string& program) const;

  BuildExample build_;
};

}  // namespace phaseprof::test
