#pragma once

#include <optional>
#include <string>

#include "analysis/recording/selection.h"
#include "base/account.h"

namespace phaseprof {

// A directory with a folded file for each scope.
class ScopeFiles {
 public:
  static constexpr size_t kMaxFiles = 10'000;

  // Makes it now, or throws. Every step is done as `owner`, if given.
  ScopeFiles(std::string directory, std::optional<Account> owner);

  // Past the limit it keeps the longest scopes, and says so.
  void write(const Selection& selection) const;

 private:
  std::string directory_;
  std::optional<Account> owner_;
};

}  // namespace phaseprof
