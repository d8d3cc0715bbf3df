#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

namespace phaseprof {

// The names of a suite's tests, by their command lines. A test runner does not tell a test its
// name, so the name must be looked up in the runner's own list.
class TestNames {
 public:
  void add(const std::string& name, std::span<const std::string> command);
  // Returns an empty string for an unknown command. Tests that differ only in their environment
  // cannot be told apart, and give "first or second".
  std::string find(std::span<const std::string> arguments) const;

 private:
  std::map<std::string, std::set<std::string>> names_;
};

}  // namespace phaseprof
