#include "cli/instrumenting.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "model/keys.h"
#include "sandbox/sandbox_client.h"
#include "store/instrument_results.h"

namespace phaseprof {
namespace {

constexpr const char* kLibrary = "libphaseprof-instrument.so";

// Beside the program where it was built, and in the library directory where it is installed.
std::string find_library() {
  const std::string folder = directory_name(canonical_path(kOwnProgram));
  for (const std::string& place : {folder, folder + "/" LIBRARIES_FROM_PROGRAMS}) {
    std::string path = canonical_path(place + "/" + kLibrary);
    if (path.find_first_of(" :") != std::string::npos) {
      throw Error(fmt::format("'{}' cannot be preloaded, as its path has a space or a colon",
                              printable(path)),
                  "install phaseprof elsewhere");
    }
    if (!path.empty()) {
      return path;
    }
  }
  throw Error(fmt::format("{} is missing", kLibrary), "install phaseprof again");
}

}  // namespace

Instrumenting::Instrumenting(const RecordArguments& arguments, Caller& caller)
    : owner_(caller.account) {
  const std::string library = find_library();
  const std::string folder = caller.variable("TMPDIR");
  path_ = (folder.starts_with('/') && folder.find('%') == std::string::npos ? folder : "/tmp") +
          "/phaseprof-calls-XXXXXX";
  const ActingAs acting(owner_);
  results_ = Fd(mkostemp(path_.data(), O_CLOEXEC));
  if (!results_) {
    throw system_error("cannot make '" + printable(path_) + "'", errno);
  }
  const std::string preloaded = caller.variable("LD_PRELOAD");
  const CallOptions& calls = arguments.calls;
  caller.set_variable("LD_PRELOAD", preloaded.empty() ? library : preloaded + ":" + library);
  caller.set_variable("PHASEPROF_OUTPUT", path_);
  caller.set_variable("PHASEPROF_METRICS", join(arguments.metrics, ","));
  caller.set_variable("PHASEPROF_EXCLUDE", join(calls.excluded, ";"));
  caller.set_variable("PHASEPROF_MAX_DEPTH", std::to_string(calls.max_depth));
  caller.set_variable("PHASEPROF_THROTTLE_COUNT", std::to_string(calls.throttle_count));
  caller.set_variable("PHASEPROF_THROTTLE_VALUE",
                      fmt::format("{}ns", calls.throttle_value.count()));
}

Instrumenting::~Instrumenting() {
  unlink(path_.c_str());
}

Rows Instrumenting::collect() const {
  if (status_of(results_).st_size == 0) {
    return {.warnings = {{"no instrumented function was called; build with -finstrument-functions, "
                          "link dynamically, and let the program exit by itself"}}};
  }
  try {
    Rows rows = read_instrument_result(results_.get(), path_);
    rows.facts.clear();
    std::erase_if(rows.counters,
                  [](const CounterRow& row) { return row.name == counter::kWallNs; });
    return rows;
  } catch (const Error& error) {
    return {.warnings = {{error.what()}}};
  }
}

}  // namespace phaseprof
