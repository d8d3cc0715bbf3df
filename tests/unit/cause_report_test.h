#pragma once

#include <fmt/format.h>

#include "tests/support/cause_example.h"
#include "tests/support/example.h"

namespace phaseprof::test {

// A test that constructs a build with known causes, and reads it through the program.
class CauseReportTest : public ProfileTest, protected CauseExample {
 protected:
  static constexpr const char* kJson = "/usr/include/json/json.hpp";

  // Begins the step that compiles NUMBER.cpp in the CMake target `app`, and returns that source.
  SubjectRow add_app_step(int number, const std::string& checkout = "/src") {
    const std::string source = fmt::format("{}/{}.cpp", checkout, number);
    add_step(fmt::format("CMakeFiles/app.dir/{}.cpp.o", number), source);
    return file(source);
  }

  void save(const std::string& name = "phaseprof.db") {
    write_recording(path(name), std::exchange(rows, CauseExample().rows));
  }
};

}  // namespace phaseprof::test
