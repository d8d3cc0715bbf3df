#pragma once

#include <string>

#include "tests/support/profile.h"

namespace phaseprof::test {

// The samples of a recording by their chains of subjects, read from its tables with plain SQL.
// A line is the tool, and then each subject as KIND:NAME, with :LINE after a file that has one. For
// example: "cc1plus;file:/src/a.cpp;file:/src/a.h:3;template:std::vector". A sample without a
// subject is the tool alone. With `details`, a subject also has "(CATEGORY,FILE,LINE)" after it.
Folded subject_chains(const std::string& recording, bool details = false);

}  // namespace phaseprof::test
