#include "cli/scope_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "analysis/stacks/scopes.h"
#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/messages.h"
#include "exporters/folded/folded.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxStemBytes = 150;

// A phase's name comes from the profiled program, and must not lead out of the directory.
std::string file_stem(std::string_view phase) {
  std::string stem = printable(phase.substr(0, kMaxStemBytes));
  std::ranges::replace(stem, '/', '_');
  return (stem.starts_with('.') || stem.starts_with('-') ? "_" : "") + stem;
}

}  // namespace

ScopeFiles::ScopeFiles(std::string directory, std::optional<Account> owner)
    : directory_(std::move(directory)), owner_(std::move(owner)) {
  const ActingAs acting(owner_);
  std::error_code failure;
  std::filesystem::create_directories(directory_, failure);
  if (failure || faccessat(AT_FDCWD, directory_.c_str(), W_OK, AT_EACCESS) != 0) {
    throw system_error("cannot write in '" + printable(directory_) + "'",
                       failure ? failure.value() : errno);
  }
}

void ScopeFiles::write(const Selection& selection) const {
  const Recording& recording = selection.recording();
  std::vector<Scope> scopes = scopes_of(selection);
  if (scopes.size() > kMaxFiles) {
    say(fmt::format("warning: only the longest {} of {} scopes get a file; raise --min-duration",
                    kMaxFiles, scopes.size()));
    std::ranges::sort(scopes, {},
                      [](const Scope& scope) { return scope.phase->start - scope.phase->end; });
    scopes.resize(kMaxFiles);
  }
  const int64_t start = recording.counter(counter::kStartUnixNs).value_or(0);
  for (const Scope& scope : scopes) {
    OutputFile file(fmt::format("{}/{}.{}.{}.folded", directory_, file_stem(scope.phase->name),
                                scope.tid, start + scope.phase->start.count()),
                    owner_);
    Sink out(file.descriptor(), file.path());
    write_folded(label_stacks(recording, scope.groups), out);
    out.flush();
    file.publish();
  }
}

}  // namespace phaseprof
