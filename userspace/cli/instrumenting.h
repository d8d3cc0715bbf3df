#pragma once

#include <string>

#include "base/fd.h"
#include "cli/caller.h"
#include "cli/commands.h"

namespace phaseprof {

// Preloads libphaseprof-instrument into the command, and collects the results that its processes
// write.
class Instrumenting {
 public:
  // Changes the caller's environment. Throws if the library is not to be found.
  Instrumenting(const RecordArguments& arguments, Caller& caller);
  Instrumenting(const Instrumenting&) = delete;
  Instrumenting& operator=(const Instrumenting&) = delete;
  ~Instrumenting();

  // The calls and their counters, or else a warning.
  Rows collect() const;

 private:
  std::optional<Account> owner_;
  std::string path_;
  Fd results_;
};

}  // namespace phaseprof
