#include "steps/test_names.h"

#include "base/text.h"

namespace phaseprof {
namespace {

// The runner may look the program up in PATH, so its directory is left out.
std::string test_key(std::span<const std::string> command) {
  std::string key(base_name(command.front()));
  for (const std::string& argument : command.subspan(1)) {
    key += '\0' + argument;
  }
  return key;
}

}  // namespace

void TestNames::add(const std::string& name, std::span<const std::string> command) {
  if (!command.empty()) {
    names_[test_key(command)].insert(name);
  }
}

std::string TestNames::find(std::span<const std::string> arguments) const {
  // For a script, the kernel puts the interpreter and perhaps one argument before the command.
  for (size_t skipped = 0; skipped <= 2 && skipped < arguments.size(); ++skipped) {
    if (const auto found = names_.find(test_key(arguments.subspan(skipped)));
        found != names_.end()) {
      return join({found->second.begin(), found->second.end()}, " or ");
    }
  }
  return {};
}

}  // namespace phaseprof
