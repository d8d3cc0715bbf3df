#pragma once

#include <string>

#include "model/rows.h"
#include "tests/support/profile.h"

namespace phaseprof::test {

inline constexpr const char* kHostileName = "=cmd;\"<script>alert(1)</script>&,\n\xff 12";

// A small recording, of 10 ms samples:
//
//   cc1plus, 4 s of CPU     parse (1 s and 3 s of wall time), the first holding lex
//   kHostileName, 1 s       with a phase and a function of that name too
Rows example_rows();

void write_recording(const std::string& path, Rows rows);

// A test that starts with that recording as phaseprof.db.
class ExampleTest : public ProfileTest {
 protected:
  ExampleTest() { write_recording(path("phaseprof.db"), example_rows()); }
};

}  // namespace phaseprof::test
