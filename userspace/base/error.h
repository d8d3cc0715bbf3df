#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace phaseprof {

// The exception that all of phaseprof throws. Its text is one line: the cause, and then the remedy.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause) : std::runtime_error(cause) {}
  Error(const std::string& cause, const std::string& remedy)
      : std::runtime_error(cause + "; " + remedy) {}
};

std::string errno_text(int code);

// "ACTION: reason", with the usual remedy for that error number if there is one.
Error system_error(std::string_view action, int code);

}  // namespace phaseprof
