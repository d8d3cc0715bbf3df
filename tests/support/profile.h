#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/support/shell.h"

namespace phaseprof::test {

// An object of a JSON report. A nested key reads `outer.inner`.
struct Row {
  std::map<std::string, std::string> texts;
  std::map<std::string, double> numbers;
  std::vector<std::string> nulls;

  // Each throws if there is no such value.
  double operator[](const std::string& key) const;
  const std::string& text(const std::string& key) const;
  bool is_null(const std::string& key) const;
};

std::vector<Row> parse_rows(const std::string& json);

struct Folded {
  std::vector<std::pair<std::string, int64_t>> lines;

  // The samples whose stack matches a glob.
  int64_t count(const std::string& glob) const;
  // Their share of those that match `among`; 0 if none do.
  double share(const std::string& glob, const std::string& among = "*") const;
  // A few of the lines, for a failure's message.
  std::string excerpt(const std::string& among = "*") const;
};

Folded parse_folded(const std::string& text);

// A test that looks at a recording, through the program.
class ProfileTest : public ShellTest {
 protected:
  std::vector<Row> report(const std::string& view_and_flags) const;
  Row summary() const { return report("summary").front(); }
  // The only row of that name.
  Row phase(const std::string& name, const std::string& flags = "") const;
  Folded folded(const std::string& flags = "") const;

  // Expects at least `least` samples that match `among`, and all of them to match `glob`.
  void expect_all(const std::string& among, const std::string& glob, int64_t least = 20) const;
  void expect_nothing_lost() const;
  // Expects as many samples to match `glob` as `cpu_seconds` of CPU time are due, and no more. The
  // fixtures work until the kernel has accounted them the time that they are asked for, so that
  // time is known however busy the machine is.
  void expect_samples(const std::string& glob, double cpu_seconds) const;

  std::string recording_ = "phaseprof.db";
};

}  // namespace phaseprof::test
