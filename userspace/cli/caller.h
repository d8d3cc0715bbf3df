// The user who ran phaseprof. Under sudo that is not root, and the build should not run as root
// either.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/account.h"
#include "probes/tool_search.h"

namespace phaseprof {

struct Caller {
  std::optional<Account> account;  // Set if it differs from the account that phaseprof runs as.
  std::vector<std::string> environment;

  // Empty if it is not set.
  std::string variable(std::string_view name) const;
  void set_variable(const std::string& name, const std::string& value);
  SearchPlaces places() const;
};

// The user who ran sudo, with that user's groups, if we are root because of it.
std::optional<Account> sudo_account();

// Under sudo, restores the calling user's PATH, HOME, USER and LOGNAME, unless `stay_as_we_are` is
// set.
Caller find_caller(bool stay_as_we_are = false);

}  // namespace phaseprof
