// Who ran us. Under sudo that is not root, and the build should not be root's either.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/account.h"
#include "probes/tool_search.h"

namespace phaseprof {

struct Caller {
  std::optional<Account> account;  // Set if it is not ours.
  std::vector<std::string> environment;

  // Empty if it is not set.
  std::string variable(std::string_view name) const;
  void set_variable(const std::string& name, const std::string& value);
  SearchPlaces places() const;
};

// The user who ran sudo, with that user's groups, if we are root because of it.
std::optional<Account> sudo_account();

// With that user's PATH, HOME, USER and LOGNAME put back, unless we are to stay as we are.
Caller find_caller(bool stay_as_we_are = false);

}  // namespace phaseprof
