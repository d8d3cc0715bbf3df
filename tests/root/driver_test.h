#pragma once

#include "tests/support/profile.h"

namespace phaseprof::test {

// A test that records a real build tool. The guests lack most of these tools, so the names of the
// suites start with Peer.
class DriverTest : public ProfileTest {
 protected:
  using Names = std::vector<std::string>;

  DriverTest() {
    write("main.c", "int one(void);\nint main(void) { return one() - 1; }\n");
    write("one.c", "int one(void) { return 1; }\n");
  }

  // In the order in which the steps started.
  Names names() const { return column("name"); }
  Names column(const std::string& key) const {
    Names found;
    for (const Row& each : report("steps --sort start")) {
      found.push_back(each.is_null(key) ? "" : each.text(key));
    }
    return found;
  }

  Row step(const std::string& name) const {
    for (const Row& each : report("steps")) {
      if (each.text("name") == name) {
        return each;
      }
    }
    throw std::runtime_error("no step '" + name + "' among " + testing::PrintToString(names()));
  }

  Names chain() const {
    const Row totals = summary();
    Names found;
    while (totals.texts.contains("chain." + std::to_string(found.size()))) {
      found.push_back(totals.text("chain." + std::to_string(found.size())));
    }
    return found;
  }

  // Some columns of each run of a driver, one run to a line, in the order in which they started.
  std::string drivers(const std::string& columns) const {
    return run("sqlite3 phaseprof.db 'select " + columns + " from drivers order by id'");
  }

  std::string screen() const { return run("$PP report phaseprof.db"); }
};

}  // namespace phaseprof::test
